package hserr

import (
	"bytes"
	"slices"
	"strings"

	"corewalk/internal/pasted"
)

// A log opens with one of these, after a line that has only "#".
const (
	fatalBanner  = "A fatal error has been detected by the Java Runtime Environment"
	memoryBanner = "There is insufficient memory for the Java Runtime Environment"
)

// Is reports whether a file's first bytes hold the start of an hs_err log.
func Is(head []byte) bool {
	head = pasted.UTF8(head)
	if bytes.HasPrefix(head, []byte("#\n# "+fatalBanner)) || bytes.HasPrefix(head, []byte("#\n# "+memoryBanner)) {
		return true
	}
	const sniffed = 32 // a program or a heap dump can hold the words too
	if bytes.IndexByte(head[:min(len(head), sniffed)], 0) >= 0 || !bytes.Contains(head, []byte("pid=")) && !bytes.Contains(head, []byte("Runtime")) {
		return false
	}
	return len(findLogs(head)) > 0
}

// findLogs returns the lines of each log in a file, without what a paste has added to them.
func findLogs(data []byte) (logs []lines) {
	all := splitLines(string(unescaped(pasted.UTF8(data))))
	start, startPrefix, hasFailure := -1, "", false
	for i, line := range all {
		prefix, isBanner, opens := opening(line)
		if !opens {
			continue
		}
		// The line that names the failure opens a log only if its banner was left out.
		if isBanner || start < 0 || hasFailure {
			if start >= 0 {
				logs = append(logs, withoutPrefix(all[start:i], startPrefix))
			}
			start, startPrefix = i, prefix
		}
		hasFailure = !isBanner
	}
	if start >= 0 {
		logs = append(logs, withoutPrefix(all[start:], startPrefix))
	}
	return logs
}

// unescaped undoes the escapes that the text shows it has. A plain log has backslashes of its own on Windows.
func unescaped(text []byte) []byte {
	var leads string
	add := func(lead string, signs ...string) {
		if slices.ContainsFunc(signs, func(sign string) bool { return bytes.Contains(text, []byte(sign)) }) {
			leads += lead
		}
	}
	add("&", "&quot;", "&#34;", "&nbsp;")
	add("\xc2", "\u00a0")
	add("\x1b", "\x1b")
	if !bytes.HasPrefix(text, []byte("#\n# ")) {
		add(`\`, `#\n`, `#\r\n`, `\# `)
		add("<", "#<br")
		add("#", "##012", "##015#012")
	}
	if leads == "" {
		return text
	}
	return pasted.Unescape(text, leads)
}

// splitLines drops blank lines, and a last one that may have been cut to mean something else.
func splitLines(text string) lines {
	separator := "\n"
	if !strings.Contains(text, separator) {
		separator = "\r"
	}
	all := make(lines, 0, min(strings.Count(text, separator), len(text)/32)+1)
	for text != "" {
		line, rest, ended := strings.Cut(text, separator)
		if line = strings.TrimSpace(line); !ended {
			line = certainPart(line)
		}
		if text = rest; line != "" {
			all = append(all, line)
		}
	}
	return all
}

// certainPart returns as much of a file's last line as means the same however that went on.
func certainPart(line string) string {
	if strings.HasSuffix(line, "]") && strings.Count(line, "[") == strings.Count(line, "]") {
		return line
	}
	if strings.Contains(line, "vm_info:") || strings.Contains(line, "elapsed time:") && strings.HasSuffix(line, ")") { // a log's last
		return line
	}
	if at := strings.LastIndex(line, "+0x"); at > 0 && strings.Contains(line[:at], "]") { // a function's name is whole
		return line[:at+len("+0x")]
	}
	return ""
}

// opening reports whether a line is a banner or names a failure, and returns what stands before its "#".
func opening(line string) (prefix string, isBanner, opens bool) {
	if len(line) < len("#  SIGILL (0x4) at pc=0x0, pid=1") {
		return "", false, false
	}
	if strings.Contains(line, "Runtime") {
		for _, banner := range []string{fatalBanner, memoryBanner} {
			if at := indexWords(line, banner); at >= 0 {
				// Prose and source code quote a banner, and go on after it.
				rest, _ := cutWords(line[at:], banner)
				return strings.TrimSuffix(strings.TrimSpace(line[:at]), "#"), true, rest == ":" || hasWords(rest, "to continue.")
			}
		}
	}
	if strings.IndexByte(line, '#') >= 0 && strings.Contains(line, "pid=") {
		at := strings.LastIndexByte(line, '#')
		return line[:at], false, new(header).readFailure(strings.TrimSpace(line[at+1:]))
	}
	return "", false, false
}

// withoutPrefix takes off what a logger or a mail program put before each line. Lines that lack it are another program's.
func withoutPrefix(log lines, prefix string) lines {
	if strings.TrimSpace(prefix) == "" {
		return log
	}
	byText := func(line string) (string, bool) {
		length := pasted.PrefixLength(line, prefix)
		return strings.TrimSpace(line[length:]), length > 0
	}
	words := len(strings.Fields(prefix))
	byCount := func(line string) (string, bool) { return afterFields(line, words), true }
	plain := lines{strings.TrimSpace(log[0][len(prefix):])}
	const tried = 6
	for _, strip := range []func(string) (string, bool){byText, byCount} {
		if !slices.ContainsFunc(log[1:min(len(log), tried)], func(line string) bool {
			rest, ok := strip(line)
			return ok && strings.HasPrefix(rest, "#") || ok && !strings.HasPrefix(plain[0], "#") && strings.Contains(rest, "pid=")
		}) || strings.HasPrefix(log[1], "#") && !strings.HasPrefix(prefix, "#") {
			continue
		}
		for _, line := range log[1:] {
			if rest, ok := strip(line); ok && rest != "" {
				plain = append(plain, rest)
			}
		}
		return plain
	}
	return append(plain, log[1:]...)
}
