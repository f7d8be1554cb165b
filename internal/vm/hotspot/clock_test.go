package hotspot_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

// A copy of a core has a new date.
func TestFileDateIsNoClock(t *testing.T) {
	for version, keepsTime := range map[string]bool{"21": true, "25": false} {
		t.Run("jdk-"+version, func(t *testing.T) {
			// By the time it has compiled its methods and gone idle, the VM has counted its age.
			core := testbed.JDK(t, version).Start(t, idleScenario()).Core(t).Path
			copied := time.Date(2099, time.May, 6, 12, 0, 0, 0, time.UTC)
			if err := os.Chtimes(core, copied, copied); err != nil {
				t.Fatal(err)
			}
			page := filepath.Join(t.TempDir(), "page.html")
			testbed.Run(t, "report", core, "-o", page)
			html, err := os.ReadFile(page)
			if err != nil {
				t.Fatal(err)
			}
			program := testbed.JSON[report.Triage](t, core).Program
			if program.UptimeFromFileTime == keepsTime || program.Started.IsZero() {
				t.Fatalf("the program is %+v", program)
			}
			dump := testbed.Run(t, "stacks", core, "--format", "jstack").Stdout
			if marked := strings.Contains(dump, "only the file's"); marked == keepsTime || strings.HasPrefix(dump, "2099-05") != marked {
				t.Errorf("the dump begins with %.140q", dump)
			}
			if strings.Contains(string(html), "2099-05") {
				t.Error("the page has the file's date")
			}
			for _, shown := range []string{testbed.Run(t, core).Stdout, string(html)} {
				up := regexp.MustCompile(`\bup \d`).MatchString(shown)
				if started := strings.Contains(shown, "started "+program.Started.Format(time.DateTime)); up != keepsTime || started == keepsTime {
					t.Errorf("the uptime is shown: %v; the start: %v; in:\n%.400s", up, started, shown)
				}
			}
		})
	}
}
