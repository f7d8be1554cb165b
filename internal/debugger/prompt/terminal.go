package prompt

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"

	"corewalk/internal/guard"
	"corewalk/internal/render/text"
)

const (
	promptText   = "(corewalk) "
	shownChoices = 100
)

// Terminal is an Input with editing, history and completion. While the program runs, typed lines go
// to the program; those that it has not read when it stops become commands, as in gdb.
type Terminal struct {
	// ProgramInput is the standard input for a launched program.
	ProgramInput *os.File
	toProgram    *os.File

	in       *os.File
	out      io.Writer
	width    int
	editor   *term.Terminal
	complete func(line string) (word string, choices []string)

	typed  chan []byte
	unread []byte
	ctx    context.Context // that of the Line under way
}

// NewTerminal takes over the reading of in, which must be a terminal.
func NewTerminal(in *os.File, out io.Writer) (*Terminal, error) {
	t := &Terminal{in: in, out: out, width: 80, typed: make(chan []byte)}
	var err error
	if t.ProgramInput, t.toProgram, err = os.Pipe(); err != nil {
		return nil, err
	}
	t.editor = term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{keys{t}, out}, promptText)
	t.editor.AutoCompleteCallback = t.onKey
	guard.Go(t.listen)
	return t, nil
}

func (t *Terminal) listen() {
	defer close(t.typed)
	for {
		buffer := make([]byte, 4096)
		n, err := t.in.Read(buffer)
		if err != nil && (!errors.Is(err, io.EOF) || !term.IsTerminal(int(t.in.Fd()))) {
			return
		}
		t.typed <- buffer[:n] // empty for Ctrl-D while the program runs
	}
}

// keys feeds the editor.
type keys struct{ *Terminal }

func (k keys) Read(buffer []byte) (int, error) {
	for len(k.unread) == 0 {
		select {
		case typed, open := <-k.typed:
			if !open {
				return 0, io.EOF
			}
			// The editor would take Ctrl-C for the end of the input. In gdb it drops the line: Ctrl-E, Ctrl-U.
			k.unread = bytes.ReplaceAll(typed, []byte{3}, []byte{5, 21})
		case <-k.ctx.Done():
			return 0, k.ctx.Err()
		}
	}
	n := copy(buffer, k.unread)
	k.unread = k.unread[n:]
	return n, nil
}

// Line implements Input. The terminal is raw only while it lasts.
func (t *Terminal) Line(ctx context.Context) (string, error) {
	fd := int(t.in.Fd())
	cooked, err := term.MakeRaw(fd)
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(fd, cooked) }() // it fails only if the terminal is gone
	if width, height, err := term.GetSize(fd); err == nil && width > 0 {
		t.width = width
		_ = t.editor.SetSize(width, height) // ReadLine reports a terminal that can't be written
	}
	t.ctx = ctx
	line, err := t.editor.ReadLine()
	if err != nil {
		fmt.Fprint(t.out, "\r\n")
	}
	return line, err
}

// lend passes what is typed to the program, until the returned function is called.
func (t *Terminal) lend() (takeBack func()) {
	stop, done := make(chan struct{}), make(chan struct{})
	guard.Go(func() {
		defer close(done)
		for {
			select {
			case typed, open := <-t.typed:
				if !open {
					return
				}
				t.unread = append(t.unread, offer(t.toProgram, typed)...)
			case <-stop:
				return
			}
		}
	})
	return func() {
		close(stop)
		<-done
		t.unread = append(t.unread, reclaim(t.ProgramInput)...)
	}
}

func (t *Terminal) onKey(line string, at int, key rune) (string, int, bool) {
	if key != '\t' {
		return "", 0, false
	}
	word, choices := t.complete(line[:at])
	if len(choices) == 0 {
		return line, at, true
	}
	// The choices are sorted, so the first and the last differ soonest.
	common, last := choices[0], choices[len(choices)-1]
	for !strings.HasPrefix(last, common) || !utf8.ValidString(common) {
		common = common[:len(common)-1]
	}
	if len(common) <= len(word) && len(choices) > 1 {
		fmt.Fprintln(t.editor, t.wrapped(choices))
		return line, at, true
	}
	start, common := at-len(word), text.Escape(common)
	return line[:start] + common + line[at:], start + len(common), true
}

// wrapped lists choices on lines that fit the terminal.
func (t *Terminal) wrapped(choices []string) string {
	if more := len(choices) - shownChoices; more > 0 {
		choices = append(choices[:shownChoices], fmt.Sprintf("… %d more", more))
	}
	var list strings.Builder
	column := 0
	for _, choice := range choices {
		choice = text.Escape(strings.TrimSpace(choice)) + "  "
		if column += len(choice); column > t.width && list.Len() > 0 {
			list.WriteByte('\n')
			column = len(choice)
		}
		list.WriteString(choice)
	}
	return list.String()
}
