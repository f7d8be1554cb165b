package debugger

import (
	"os"
	"path/filepath"
	"testing"

	"corewalk/internal/model"
)

func writeFiles(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestFindSources(t *testing.T) {
	dir := writeFiles(t, map[string]string{
		"src/main/java/com/acme/Shop.java": "package com.acme;\n\n", "src/main/java/org/other/Shop.java": "package org.other;\n\n",
		"src/main/java/com/acme/Thread.java": "package com.acme;\n\n",
		"Web/Program.cs":                     "namespace Acme {\n\n", "Cli/Program.cs": "namespace Acme\r\n{\r\n",
		"native/shop.c": "void poke() {\n\n",
	})
	for _, c := range []struct {
		frame model.Frame
		want  string
	}{
		{model.Frame{Class: "com.acme.Shop$Cart", File: "Shop.java", Line: 2}, "src/main/java/com/acme/Shop.java"},
		{model.Frame{Class: "com.acme.Shop", File: "Shop.java", Line: 200}, ""},
		{model.Frame{Class: "java.lang.Thread", File: "Thread.java", Line: 2}, ""},
		{model.Frame{Class: "Acme.Program", File: `C:\build\cli\program.cs`, Line: 2}, "Cli/Program.cs"},
		{model.Frame{Class: "Acme.Program", File: "/build/Program.cs", Line: 2}, ""}, // either could be meant
		{model.Frame{Class: "Acme.Program", File: filepath.Join(dir, "Web", "Program.cs"), Line: 2}, "Web/Program.cs"},
		{model.Frame{Function: "poke", File: "/build/shop.c", Line: 1}, "native/shop.c"},
		{model.Frame{Function: "peek", File: "/build/shop.c", Line: 1}, ""},
	} {
		if c.frame.Kind = model.FrameNative; c.frame.Class != "" {
			c.frame.Kind = model.FrameJIT
		}
		if c.want != "" {
			c.want = filepath.Join(dir, c.want)
		}
		if got := NewSources(dir).Find(&c.frame); got != c.want {
			t.Errorf("%s in %s: found %q, want %q", c.frame.Name(), c.frame.File, got, c.want)
		}
	}
}

func TestReadText(t *testing.T) {
	dir := writeFiles(t, map[string]string{"bom": "\xef\xbb\xbfé\r\nb", "utf16": "\xff\xfe\xe9\x00\r\x00\n\x00b\x00", "mac": "é\rb"})
	for _, name := range []string{"bom", "utf16", "mac"} {
		if got, err := ReadText(filepath.Join(dir, name)); got != "é\nb" {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
	if _, err := ReadText(dir); err == nil {
		t.Error("a folder was read")
	}
}

// A core names its source files, and some files of the kernel's never end.
func TestKernelFilesAreNotRead(t *testing.T) {
	if data, _ := ReadFile("/proc/self/status"); len(data) > 0 {
		t.Errorf("read %q", data)
	}
}
