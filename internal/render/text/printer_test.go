package text

import (
	"strings"
	"testing"
)

func printed(options Options, write func(*Printer)) string {
	var out strings.Builder
	p := NewPrinter(&out, options)
	write(p)
	_ = p.Flush()
	return out.String()
}

func TestEscape(t *testing.T) {
	for text, want := range map[string]string{
		`C:\app "x"`:       `C:\app "x"`,
		"注文-é-👩‍💻":         "注文-é-👩‍💻",
		"a\x1b[2Jb\r\n":    `a\x1b[2Jb\r\n`,
		"\u009b\u202e\xff": `\u009b\u202e\xff`,
	} {
		if got := Escape(text); got != want {
			t.Errorf("Escape(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestTableAlignsByDisplayWidth(t *testing.T) {
	rows := table{right: map[int]bool{2: true}, widest: 8}
	rows.row(plain.of("注文"), plain.of(""), plain.of("7"), plain.of("wide"))
	rows.row(plain.of("a\n"), plain.of(""), plain.of("1,000"), plain.of("escaped"))
	rows.row(plain.of("far-too-long"), plain.of(""), plain.of("1"), plain.of(""))
	want := "注文      7  wide\n" + `a\n   1,000  escaped` + "\nfar-too-long  1\n"
	if got := printed(Options{}, func(p *Printer) { p.table(&rows) }); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestNumbers(t *testing.T) {
	got := strings.Join([]string{count(-123456), count(999), counted(1234567, "frame"), counted(1, "frame"),
		byteSize(1023), byteSize(1<<20 - 1), byteSize(-256 << 20)}, "; ")
	if want := "-123,456; 999; 1,234,567 frames; 1 frame; 1023 B; 1.0 MB; -256 MB"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
