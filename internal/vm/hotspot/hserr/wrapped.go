package hserr

import (
	"bytes"
	"regexp"
	"strings"
	"unicode/utf8"

	"corewalk/internal/pasted"
)

// isWrapped reports whether a terminal or a mail program has broken a log's long lines. It knows how two of them end.
func isWrapped(log lines) bool {
	head := log[:min(len(log)-1, mostHeaderLines)] // the last line may be cut
	if version := head.value("# Java VM:"); strings.Count(version, "(") > strings.Count(version, ")") {
		return true
	}
	const lastLines = 12
	info, following, _ := log[max(0, len(log)-lastLines):].find("vm_info:")
	return info != "" && !strings.Contains(squeezed(info), " with") && strings.Contains(strings.Join(following, ""), "with ")
}

// lineStart matches how the lines of a log's lists begin.
var lineStart = regexp.MustCompile(`^(\s*$|#|[jCVv]  \S|J \d|(  |=>)?0x[0-9a-f]{8,}(:| \w+Thread)|[0-9a-f]{8,}-[0-9a-f]{8,} |Event: |R\w\w? ?=|stack at |Java frames:|java_)`)

// unwrapped joins each line that is as long as the longest to the next, unless that looks like a line of its own.
func unwrapped(data []byte) []byte {
	all := bytes.Split(bytes.ReplaceAll(pasted.UTF8(data), []byte("\r\n"), []byte("\n")), []byte("\n"))
	width := 0
	for _, line := range all {
		width = max(width, utf8.RuneCount(line))
	}
	joined := make([]byte, 0, len(data))
	for i, line := range all {
		joined = append(joined, line...)
		if i+1 < len(all) && (utf8.RuneCount(line) < width || lineStart.Match(all[i+1])) {
			joined = append(joined, '\n')
		}
	}
	return joined
}
