package browsertest

import (
	"fmt"
	"slices"
	"testing"

	"corewalk/internal/report"
)

func testDeepFlame(browser *browser, t *testing.T) {
	page := samplePage()
	var frames []report.Frame
	for i := range 1300 {
		frames = append(frames, call("Deep", fmt.Sprint("level", i, "_"), 1))
	}
	slices.Reverse(frames)
	addThread(page, "deep", frames...)
	b := open(browser, t, written(t, page))
	b.shows(".cell, #flame-notes", "Deep.level999_", "… 300 more rows", "1,002 rows", "One branch goes deeper")
	b.counts("#zoom-out", 0)
	b.click(".cell", "300 more rows")
	b.shows(".cell", "all threads", "… 979 older frames", "Deep.level999_", "Deep.level1299_")
	b.look("deep")
	b.click("#zoom-out", "")
	b.shows(".cell", "Shop.main", "… 300 more rows")
	b.travel(-1)
	b.click("#zoom-reset", "")
	b.shows(".cell", "Shop.main", "… 300 more rows")
}

func testWideFlame(browser *browser, t *testing.T) {
	const loners = 100
	page := samplePage()
	for i := range 2000 {
		addThread(page, fmt.Sprint("pool-", i), call("Pool", "take", 1))
	}
	for i := range loners {
		addThread(page, fmt.Sprint("loner-", i), call("Loner", fmt.Sprint("job", i), 1), call("Loner", "main", 1))
	}
	b := open(browser, t, written(t, page))
	b.shows(".cell.at-fault", "poke")
	if width := evaluate[int](b, `document.querySelector(".cell.at-fault").offsetWidth`); width < 100 {
		t.Errorf("the frame at fault is %d pixels wide", width)
	}
	b.shows("#flame-notes", "threads in branches too narrow to draw are merged", "The crashed thread, marked in red, is drawn wider")
	b.look("wide")

	b.paste("#search", "Loner.job99")
	b.counts(".cell.fold.hit", 1)
	reached := map[string]bool{}
	for b.click(".cell", "100 narrow branches"); ; b.click(".cell.fold:last-child", "") {
		for _, name := range b.texts(".cell.managed") {
			reached[name] = true
		}
		if len(b.texts(".cell.fold:last-child")) == 0 {
			break
		}
	}
	if len(reached) != loners+1 {
		t.Errorf("the merged cells lead to %d of %d branches", len(reached)-1, loners)
	}
}
