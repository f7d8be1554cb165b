//go:build bench

package bench

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"
)

// A row is one comparison.
type row struct {
	work       string
	ours, peer figure
	peerName   string
	target     string
}

// table collects the rows of a run. Benchmarks never run in parallel.
var table []row

func record(r row) {
	table = append(table, r)
	fmt.Printf("%s: %v; %s: %v\n", r.work, r.ours, r.peerName, r.peer)
}

func TestMain(m *testing.M) {
	m.Run()
	defer printGoals()
	if len(table) == 0 {
		return
	}
	fmt.Printf("\nMeasured on %s/%s with %d CPUs. The ratio is the peer's time over corewalk's.\n\n",
		runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	fmt.Println("| work | corewalk | peer | peer's cost | ratio | target |")
	fmt.Println("|---|--:|---|--:|--:|---|")
	for _, r := range table {
		ratio := threeDigits(r.peer.wall.Seconds()/r.ours.wall.Seconds()) + "×"
		cells := []string{r.work, r.ours.String(), "`" + r.peerName + "`", r.peer.String(), ratio, r.target}
		fmt.Println("|", strings.Join(cells, " | "), "|")
	}
}

func duration(d time.Duration) string {
	if d < time.Second {
		return threeDigits(d.Seconds()*1000) + " ms"
	}
	return threeDigits(d.Seconds()) + " s"
}

func (f figure) String() string {
	text := duration(f.wall)
	if f.private > 0 {
		text += fmt.Sprintf(" (CPU %s), %s MB private", duration(f.cpu), threeDigits(float64(f.private)/1e6))
	}
	if f.peakKiB > 0 {
		text += fmt.Sprintf(", %d MiB", (f.peakKiB+512)/1024)
	}
	return text
}

// threeDigits rounds away the noise, and uses no exponent.
func threeDigits(x float64) string {
	if x >= 100 {
		return fmt.Sprintf("%.0f", x)
	}
	return fmt.Sprintf("%.3g", x)
}
