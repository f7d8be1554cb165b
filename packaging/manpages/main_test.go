package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOptionsNameTheirOperands(t *testing.T) {
	folder := t.TempDir()
	if err := writeManPages(folder); err != nil {
		t.Fatal(err)
	}
	page, err := os.ReadFile(filepath.Join(folder, "corewalk-stacks.1"))
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{`\fB--pid\fP \fIN\fP`, `\fB--symbols\fP \fIDIR\fP`, `\fB--thread\fP \fITHREAD\fP`, "\\fB--locals\\fP\n", "(default text)", ".SH OPTIONS"} {
		if strings.Count(string(page), want) != 1 {
			t.Errorf("want %q once in:\n%s", want, page)
		}
	}
}
