package outfile

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

func writing(content string) func(*os.File) error {
	return func(file *os.File) error {
		_, err := file.WriteString(content)
		return err
	}
}

// wantOnly checks that the folder of path holds nothing else, and that an empty content means no file.
func wantOnly(t *testing.T, path, content string) {
	t.Helper()
	entries, _ := os.ReadDir(filepath.Dir(path))
	got, _ := os.ReadFile(path)
	if string(got) != content || len(entries) != min(len(content), 1) {
		t.Errorf("the folder holds %v and the file %q, want only %q", entries, got, content)
	}
}

func TestReplacesOnlyWhenAsked(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	if err := Write(t.Context(), path, false, writing("one")); err != nil {
		t.Fatal(err)
	}
	if err := Write(t.Context(), path, false, writing("two")); !errors.Is(err, fs.ErrExist) {
		t.Errorf("second write: %v", err)
	}
	wantOnly(t, path, "one")
	if err := Write(t.Context(), path, true, writing("three")); err != nil {
		t.Fatal(err)
	}
	wantOnly(t, path, "three")
	if info, _ := os.Stat(path); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("mode %v", info.Mode())
	}
}

func TestFailureAndInterruptionKeepTheOldFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out")
	if err := os.WriteFile(path, []byte("old"), 0o600); err != nil {
		t.Fatal(err)
	}
	broken := errors.New("broken")
	if err := Write(t.Context(), path, true, func(*os.File) error { return broken }); !errors.Is(err, broken) {
		t.Errorf("failed write: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := Write(ctx, path, true, writing("new")); !errors.Is(err, context.Canceled) {
		t.Errorf("interrupted write: %v", err)
	}
	wantOnly(t, path, "old")
}

func TestFileThatAppearsMeanwhileIsKept(t *testing.T) {
	for _, create := range []func(string) (*draft, error){newDraft, newNamedDraft} {
		path := filepath.Join(t.TempDir(), "out")
		d, err := create(path)
		if err := errors.Join(err, os.WriteFile(path, []byte("theirs"), 0o600)); err != nil {
			t.Fatal(err)
		}
		if err := d.publish(path, false); !errors.Is(err, fs.ErrExist) {
			t.Errorf("publish: %v", err)
		}
		d.discard()
		wantOnly(t, path, "theirs")
	}
}

func TestDraftHasNoName(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has files with no name")
	}
	path := filepath.Join(t.TempDir(), "out")
	if err := Write(t.Context(), path, false, func(*os.File) error { wantOnly(t, path, ""); return nil }); err != nil {
		t.Fatal(err)
	}
}

func TestOnlyRegularFilesAreReplaced(t *testing.T) {
	folder := t.TempDir()
	link := filepath.Join(folder, "link")
	if err := os.Symlink("nowhere", link); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{folder, link} {
		if Write(t.Context(), path, true, writing("x")) == nil {
			t.Errorf("%s was replaced", path)
		}
	}
}
