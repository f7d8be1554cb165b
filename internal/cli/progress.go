package cli

import (
	"io"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"corewalk/internal/render/digest"
	"corewalk/internal/report"
)

// quietTime keeps quick work from flashing a bar.
const quietTime = 300 * time.Millisecond

// progressBar shows one step at a time.
type progressBar struct {
	out   io.Writer
	start time.Time

	mu   sync.Mutex
	step string
	bar  *progressbar.ProgressBar
}

// showProgress returns a Progress that draws on stderr, or nil if that is no terminal.
// Call erase before printing anything else.
func showProgress(cmd *cobra.Command) (progress report.Progress, erase func()) {
	if !isTerminal(cmd.ErrOrStderr()) {
		return nil, func() {}
	}
	p := &progressBar{out: cmd.ErrOrStderr(), start: time.Now()}
	return p.update, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.erase()
	}
}

func (p *progressBar) update(step string, done, total int64) {
	if time.Since(p.start) < quietTime {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bar == nil || step != p.step {
		p.erase()
		if total <= 0 {
			total = -1 // the library's mark for a spinner
		}
		p.step = step
		p.bar = progressbar.NewOptions64(total,
			progressbar.OptionSetWriter(p.out),
			progressbar.OptionSetWidth(20),
			progressbar.OptionSetDescription(step),
			// The bar begins in the middle of a step, so its rate and its forecast would be wrong.
			progressbar.OptionSetPredictTime(false),
			progressbar.OptionSetElapsedTime(false),
			progressbar.OptionThrottle(100*time.Millisecond),
			progressbar.OptionSetSpinnerChangeInterval(0),
			progressbar.OptionClearOnFinish())
	}
	if done > 0 {
		step += ", " + digest.ByteSize(done)
	}
	_ = p.bar.Set64(done) // a bar that can't be drawn is no reason to stop
	p.bar.Describe(step)
}

func (p *progressBar) erase() {
	if p.bar != nil {
		_ = p.bar.Clear()
		p.bar = nil
	}
}
