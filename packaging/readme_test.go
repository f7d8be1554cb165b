package packaging_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"corewalk/internal/testbed"
)

func readManual(t *testing.T, page string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(testbed.Root(), page))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// runAsInREADME runs a line in a shell: corewalk's in a folder that has only the examples, and others in the checkout.
func runAsInREADME(t *testing.T, line string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-c", line)
	cmd.Dir = testbed.Root()
	if strings.HasPrefix(line, "corewalk ") {
		cmd.Dir = t.TempDir()
		if err := os.Symlink(filepath.Join(testbed.Root(), "examples"), filepath.Join(cmd.Dir, "examples")); err != nil {
			t.Fatal(err)
		}
	}
	path := filepath.Dir(testbed.Corewalk(t)) + string(os.PathListSeparator) + os.Getenv("PATH")
	cmd.Env = append(os.Environ(), "PATH="+path, "GOBIN="+t.TempDir())
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", line, err, output)
	}
	return string(output)
}

func TestREADMECommands(t *testing.T) {
	testbed.JDK(t, "17") // for make demo
	ran := 0
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(readManual(t, "README.md"), -1) {
		for line := range strings.Lines(block[1]) {
			if strings.HasPrefix(line, "make test") { // that is what runs this test
				continue
			}
			if output := runAsInREADME(t, line); strings.HasPrefix(line, "make demo") && !strings.Contains(output, "Crashed: null write") {
				t.Errorf("the demo shows no crash:\n%s", output)
			}
			ran++
		}
	}
	if ran == 0 {
		t.Error("the README shows no command")
	}
}

func TestREADMEOutputIsReal(t *testing.T) {
	shown := regexp.MustCompile("(?s)```console\n\\$ (.*?)\n(.*?)```").FindStringSubmatch(readManual(t, "README.md"))
	if got := runAsInREADME(t, shown[1]); got != shown[2] {
		t.Errorf("%s prints:\n%s", shown[1], got)
	}
}

func TestLinksInTheManual(t *testing.T) {
	root := os.DirFS(testbed.Root())
	pages, _ := fs.Glob(root, "docs/*.md")
	link := regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`)
	readme := readManual(t, "README.md")
	for _, page := range append(pages, "README.md") {
		if page != "README.md" && !strings.Contains(readme, "("+page+")") {
			t.Errorf("the README does not list %s", page)
		}
		for _, found := range link.FindAllStringSubmatch(readManual(t, page), -1) {
			target, anchor := page, found[2]
			if found[1] != "" {
				target = filepath.Join(filepath.Dir(page), found[1])
			}
			if _, err := fs.Stat(root, target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if anchor != "" && !slices.Contains(anchorsOf(readManual(t, target)), anchor) {
				t.Errorf("%s: %s has no heading #%s", page, target, anchor)
			}
		}
	}
}

// anchorsOf names a page's headings as GitHub does.
func anchorsOf(page string) (anchors []string) {
	punctuation := regexp.MustCompile(`[^\w -]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(page, -1) {
		anchors = append(anchors, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return anchors
}
