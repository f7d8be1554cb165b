// Package view lays out the explorer's answers as blocks of text, tables and treemaps, which the page's scripts draw.
// All text is escaped as for a terminal.
package view

import (
	"fmt"
	"strconv"

	"corewalk/internal/render/digest"
	"corewalk/internal/render/page"
	"corewalk/internal/render/text"
	"corewalk/internal/report"
)

// PageSize is the most rows of a list that a view has.
const PageSize = 100

// View is all that the explorer shows under its query box.
type View struct {
	Title  string  `json:"title"`
	Blocks []block `json:"blocks"`
	// Early says that there will be more to show once the heap is loaded.
	Early bool `json:"early,omitempty"`
}

// block has one of its parts, under any heading.
type block struct {
	Heading string `json:"heading,omitempty"`
	// Text is a paragraph, and Quote one whose white space counts.
	Text    line    `json:"text,omitempty"`
	Quote   line    `json:"quote,omitempty"`
	Facts   []line  `json:"facts,omitempty"`
	Trail   []line  `json:"trail,omitempty"`
	Table   *table  `json:"table,omitempty"`
	Treemap []tile  `json:"treemap,omitempty"`
	Frames  []frame `json:"frames,omitempty"`
	Form    *form   `json:"form,omitempty"`
	Pager   *pager  `json:"pager,omitempty"`
}

type line []span

type span struct {
	Text  string `json:"text"`
	Style style  `json:"style,omitempty"`
	Link  *Link  `json:"link,omitempty"`
}

// style is a class of the style sheet.
type style string

const (
	asQuiet   style = "quiet"
	asWarning style = "warning"
	asMarked  style = "marked"
	asStrong  style = "strong"
)

func plain(s string) span   { return span{Text: text.Escape(s)} }
func quiet(s string) span   { return plain(s).as(asQuiet) }
func warning(s string) span { return plain(s).as(asWarning) }
func size(bytes int64) span { return plain(digest.ByteSize(bytes)) }
func number(n int64) span   { return plain(digest.Count(n)) }

func (s span) as(style style) span {
	s.Style = style
	return s
}

func (s span) to(link Link) span {
	s.Link = &link
	return s
}

type table struct {
	Columns []column   `json:"columns"`
	Rows    []tableRow `json:"rows"`
	// Wide is for columns that the user chose. They may need scrolling, and on a phone each value has its title.
	Wide bool `json:"wide,omitempty"`
}

type column struct {
	Title span `json:"title"`
	// Amount sets numbers to the right, and Minor is left out on a phone.
	Amount   bool `json:"amount,omitempty"`
	Minor    bool `json:"minor,omitempty"`
	Sorted   bool `json:"sorted,omitempty"`
	Reversed bool `json:"reversed,omitempty"`
}

func names(title string) column   { return column{Title: plain(title)} }
func amounts(title string) column { return column{Title: plain(title), Amount: true} }

type tableRow struct {
	Cells []line `json:"cells"`
	// Depth indents the first cell.
	Depth int `json:"depth,omitempty"`
	// Share, from 0 to 1, is drawn as a bar.
	Share float64 `json:"share,omitempty"`
}

func newTable(columns ...column) *table { return &table{Columns: columns, Rows: []tableRow{}} }

func (t *table) add(cells ...line) *tableRow {
	for i := range cells {
		cells[i] = append(line{}, cells[i]...) // never null in JSON
	}
	t.Rows = append(t.Rows, tableRow{Cells: cells})
	return &t.Rows[len(t.Rows)-1]
}

func share(part, whole int64) float64 { return min(float64(part)/float64(max(whole, 1)), 1) }

// tile is an area of a treemap.
type tile struct {
	Name     string `json:"name"`
	Bytes    int64  `json:"bytes"`
	Size     string `json:"size"`
	Link     *Link  `json:"link,omitempty"`
	Contents []tile `json:"contents,omitempty"`
}

type frame struct {
	Number int      `json:"number"`
	Row    page.Row `json:"row"`
	Locals *table   `json:"locals,omitempty"`
}

// form leads to Target, with the arguments that its fields add.
type form struct {
	Target Link    `json:"target"`
	Fields []field `json:"fields"`
	// Submit is the button's label. A form with none is sent as it is typed in.
	Submit string `json:"submit,omitempty"`
}

type field struct {
	Key     Key    `json:"key"`
	Label   string `json:"label"`
	Value   string `json:"value"`
	Example string `json:"example,omitempty"`
	// Switch makes it a check box, which is on if Value is not empty.
	Switch bool `json:"switch,omitempty"`
}

type pager struct {
	Text     string `json:"text"`
	Previous *Link  `json:"previous,omitempty"`
	Next     *Link  `json:"next,omitempty"`
	Last     *Link  `json:"last,omitempty"`
	Jump     form   `json:"jump"`
}

func (v *View) add(b block) {
	b.Heading = text.Escape(b.Heading)
	v.Blocks = append(v.Blocks, b)
}

func (v *View) say(spans ...span) { v.add(block{Text: spans}) }

func (v *View) addTable(t *table) {
	if len(t.Rows) > 0 {
		v.add(block{Table: t})
	}
}

func newView(title string) *View { return &View{Title: text.Escape(title), Blocks: []block{}} }

// addPager leads through a list of total rows, if that takes more than the page that starts at here's key.
func (v *View) addPager(here Link, key Key, total int) {
	start := here.Index(key)
	if start == 0 && total <= PageSize {
		return
	}
	from := func(row int) *Link { return new(here.With(key, strconv.Itoa(row))) }
	last := max(total-1, 0) / PageSize * PageSize
	p := &pager{
		Text: fmt.Sprintf("Positions %s to %s, of %s", digest.Count(start), digest.Count(min(start+PageSize, total)-1), digest.Count(total)),
		Jump: form{Target: here, Fields: []field{{Key: key, Label: "Position"}}, Submit: "Go"},
	}
	if start >= total {
		p.Text = fmt.Sprintf("There is no position %s: the list has %s", digest.Count(start), digest.Count(total))
	}
	if start > 0 {
		p.Previous = from(min(max(start-PageSize, 0), last))
	}
	if start < total-PageSize {
		p.Next, p.Last = from(start+PageSize), from(last)
	}
	v.add(block{Pager: p})
}

// addGaps ends a view with what its answer lacks.
func (v *View) addGaps(header report.Header) *View {
	for i, gap := range header.Gaps {
		lacking := block{Text: line{warning(gap.What + ": " + gap.Why), quiet(" Fix: " + string(gap.Fix))}}
		if i == 0 {
			lacking.Heading = "What could not be read"
		}
		v.add(lacking)
	}
	for _, text := range header.Warnings {
		v.say(warning(text))
	}
	return v
}
