package prompt

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"corewalk/internal/debugger"
	"corewalk/internal/guard"
)

// Input gives commands. Line returns io.EOF after the last.
type Input interface {
	Line(ctx context.Context) (string, error)
}

// pipe gives the lines of a file or a pipe.
type pipe struct{ lines func() *bufio.Scanner }

// NewPipe returns an Input that reads lines from in.
func NewPipe(in io.Reader) Input {
	// Empty lines mean nothing here, so any line end can become one or two of \n.
	lineEnds := runes.Map(func(r rune) rune {
		if r == '\r' {
			return '\n'
		}
		return r
	})
	return pipe{sync.OnceValue(func() *bufio.Scanner {
		// Looking for a byte order mark takes three bytes, and a first command such as "c\n" has two.
		buffered := bufio.NewReader(in)
		if first, err := buffered.Peek(1); err == nil && first[0] < utf8.RuneSelf {
			return bufio.NewScanner(transform.NewReader(buffered, lineEnds))
		}
		return bufio.NewScanner(transform.NewReader(buffered, transform.Chain(debugger.Decoder(), lineEnds)))
	})}
}

func (p pipe) Line(ctx context.Context) (string, error) {
	scanned := make(chan bool, 1)
	guard.Go(func() { scanned <- p.lines().Scan() })
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case ok := <-scanned:
		if ok {
			return p.lines().Text(), nil
		}
	}
	if err := p.lines().Err(); err != nil {
		return "", fmt.Errorf("reading commands: %w", err)
	}
	return "", io.EOF
}

// ReadScript returns the lines of a file of commands.
func ReadScript(path string) ([]string, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var lines []string
	for in := NewPipe(file); ; {
		line, err := in.Line(context.Background())
		if errors.Is(err, io.EOF) {
			return lines, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		lines = append(lines, line)
	}
}
