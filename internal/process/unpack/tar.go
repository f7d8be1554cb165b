package unpack

import (
	"archive/tar"
	"bufio"
	"bytes"
	"errors"
	"io"
)

func isTar(head []byte) bool {
	const magicAt = 257
	magic := head[min(magicAt, len(head)):]
	return bytes.HasPrefix(magic, []byte("ustar\x0000")) || bytes.HasPrefix(magic, []byte("ustar  \x00"))
}

func listTar(source *bufio.Reader) nextFile {
	archive := tar.NewReader(source)
	return func() (string, io.Reader, error) {
		header, err := archive.Next()
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) { // no file is written under its name
			return "", nil, err
		}
		return header.Name, archive, nil // a folder or a link reads as empty
	}
}
