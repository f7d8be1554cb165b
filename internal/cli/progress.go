package cli

import (
	"io"
	"sync/atomic"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"corewalk/internal/guard"
	"corewalk/internal/model"
	"corewalk/internal/render/digest"
)

const (
	// quietTime keeps quick work from flashing a bar.
	quietTime  = 300 * time.Millisecond
	redrawTime = 100 * time.Millisecond
)

// progressState is what was last reported.
type progressState struct {
	step        string
	done, total int64
}

// showProgress returns a Progress that draws on stderr, or nil if that is no terminal.
// Call erase before printing anything else.
//
// The bar is drawn by a goroutine of its own. A write to a terminal blocks after Ctrl-S or when its
// connection is lost, and the work that reports progress may be holding a process still.
func showProgress(cmd *cobra.Command) (progress model.Progress, erase func()) {
	if !isTerminal(cmd.ErrOrStderr()) {
		return nil, func() {}
	}
	var latest atomic.Pointer[progressState]
	var drawing guard.Group
	finished := make(chan struct{})
	drawing.Go(func() {
		bar := progressBar{out: cmd.ErrOrStderr()}
		defer bar.erase()
		for wait := quietTime; ; wait = redrawTime {
			select {
			case <-finished:
				return
			case <-time.After(wait):
				if state := latest.Swap(nil); state != nil {
					bar.draw(*state)
				}
			}
		}
	})
	progress = func(step string, done, total int64) { latest.Store(&progressState{step, done, total}) }
	return progress, func() {
		close(finished)
		drawing.Wait()
	}
}

// progressBar shows one step at a time.
type progressBar struct {
	out  io.Writer
	step string
	bar  *progressbar.ProgressBar
}

func (p *progressBar) draw(state progressState) {
	if p.bar == nil || state.step != p.step {
		p.erase()
		if state.total <= 0 {
			state.total = -1 // the library's mark for a spinner
		}
		p.step = state.step
		p.bar = progressbar.NewOptions64(state.total,
			progressbar.OptionSetWriter(p.out),
			progressbar.OptionSetWidth(20),
			progressbar.OptionSetDescription(state.step),
			// The bar begins in the middle of a step, so its rate and its forecast would be wrong.
			progressbar.OptionSetPredictTime(false),
			progressbar.OptionSetElapsedTime(false),
			progressbar.OptionSetSpinnerChangeInterval(0),
			progressbar.OptionClearOnFinish())
	}
	if state.done > 0 {
		state.step += ", " + digest.ByteSize(state.done)
	}
	_ = p.bar.Set64(state.done) // a bar that can't be drawn is no reason to stop
	p.bar.Describe(state.step)
}

func (p *progressBar) erase() {
	if p.bar != nil {
		_ = p.bar.Clear()
		p.bar = nil
	}
}
