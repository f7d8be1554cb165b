// Package pasted undoes what logs, mail and editors do to text on its way from a program to its reader.
package pasted

import (
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// UTF8 decodes text that begins with a byte order mark, and returns any other as it is.
func UTF8(data []byte) []byte {
	if len(data) == 0 || data[0] < 0xef {
		return data
	}
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // what is invalid is replaced
	return decoded
}

// IsSpace reports whether a byte is white space.
func IsSpace(c byte) bool { return c == ' ' || c == '\t' || c == '\r' || c == '\n' }

// PrefixLength returns how much of a line repeats a prefix, such as a log's or an e-mail's, or 0 if it does
// not. White space and the digits of times and ids may differ.
func PrefixLength[Text string | []byte](line, prefix Text) int {
	isDigit := func(c byte) bool { return '0' <= c && c <= '9' }
	skip := func(text Text, i int, kind func(byte) bool) int {
		for i < len(text) && kind(text[i]) {
			i++
		}
		return i
	}
	at := 0
	for i := skip(prefix, 0, IsSpace); i < len(prefix); i = skip(prefix, i, IsSpace) {
		switch at = skip(line, at, IsSpace); {
		case at == len(line):
			return 0
		case isDigit(prefix[i]) && isDigit(line[at]):
			i, at = skip(prefix, i, isDigit), skip(line, at, isDigit)
		case prefix[i] == line[at]:
			i, at = i+1, at+1
		default:
			return 0
		}
	}
	return at
}
