package unpack

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"errors"
	"io"
)

var errNoCore = errors.New("is an apport crash report with no core in it: apport leaves out a core that is too large, and drops it after an upload")

func isApport(head []byte) bool {
	head = bytes.TrimPrefix(head, []byte("\ufeff"))
	for line := range bytes.Lines(bytes.ToLower(head)) {
		if bytes.HasPrefix(line, []byte("problemtype:")) {
			return !bytes.Contains(head, []byte{0}) // and not, say, a tar archive of reports
		}
	}
	return false
}

// openApport skips to the report's CoreDump field.
func openApport(report *bufio.Reader) (io.Reader, error) {
	for startsLine := true; ; {
		line, err := report.ReadSlice('\n')
		key, value, _ := bytes.Cut(line, []byte(":"))
		if startsLine && bytes.EqualFold(key, []byte("CoreDump")) && bytes.EqualFold(bytes.TrimSpace(value), []byte("base64")) {
			return &apportField{report: report, startsLine: true}, nil
		}
		if errors.Is(err, io.EOF) {
			return nil, errNoCore
		}
		if startsLine = !errors.Is(err, bufio.ErrBufferFull); startsLine && err != nil {
			return nil, err
		}
	}
}

// apportField decodes a binary field: indented lines of any length, each in base64 of its own.
type apportField struct {
	report     *bufio.Reader
	startsLine bool
	// text holds characters that don't yet make a group of four.
	text, buffer, decoded []byte
	err                   error
}

func (f *apportField) Read(buffer []byte) (int, error) {
	for len(f.decoded) == 0 {
		if f.err != nil {
			return 0, f.err
		}
		f.err = f.decodeMore()
	}
	n := copy(buffer, f.decoded)
	f.decoded = f.decoded[n:]
	return n, nil
}

func (f *apportField) decodeMore() error {
	part, readErr := f.report.ReadSlice('\n')
	text := bytes.TrimSpace(part)
	if f.startsLine && len(text) > 0 && part[0] != ' ' {
		return io.EOF // the next field
	}
	if f.startsLine = !errors.Is(readErr, bufio.ErrBufferFull); !f.startsLine {
		readErr = nil
	}
	f.text = append(f.text, text...)
	whole := len(f.text) &^ 3
	var err error
	f.buffer, err = base64.StdEncoding.AppendDecode(f.buffer[:0], f.text[:whole])
	f.decoded, f.text = f.buffer, append(f.text[:0], f.text[whole:]...)
	if err != nil {
		return err
	}
	return readErr
}
