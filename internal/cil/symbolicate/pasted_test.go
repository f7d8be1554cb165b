package symbolicate

import (
	"encoding/json"
	"fmt"
	"html"
	"mime/quotedprintable"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"corewalk/internal/cil/ciltest"
	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/testbed"
)

// framesOf returns the frames that are found in a trace, without their places in it.
func framesOf(t *testing.T, dir, input string) (frames []report.TraceFrame, output string, gaps []model.Gap) {
	t.Helper()
	_, text, err := Read(strings.NewReader(input))
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	s := newSymbolicator(t, dir)
	collect := func(f report.TraceFrame) {
		f.InputLine = 0
		frames = append(frames, f)
	}
	if err := s.Trace(text, Output{Writer: &out, Escape: strings.Clone, Frame: collect}); err != nil {
		t.Fatal(err)
	}
	return frames, out.String(), s.Gaps()
}

func asJSON(text string) string {
	line, _ := json.Marshal(map[string]string{"level": "error", "message": text}) // escapes < and > too
	return string(line) + "\n"
}

func eachLine(text string, change func(line string) string) string {
	var changed strings.Builder
	for line := range strings.Lines(text) {
		changed.WriteString(change(strings.TrimSuffix(line, "\n")) + "\n")
	}
	return changed.String()
}

// cutAt wraps as a terminal does, in the middle of anything.
func cutAt(width int, text string) string {
	return eachLine(text, func(line string) string {
		var pieces []string
		for piece := range slices.Chunk([]byte(line), width) {
			pieces = append(pieces, string(piece))
		}
		return strings.Join(pieces, "\n")
	})
}

// filled wraps as a mail program does, in place of a space.
func filled(width int, text string) string {
	return eachLine(text, func(line string) string {
		wrapped, column := "", 0
		for i, word := range strings.Split(line, " ") {
			if column > 0 && column+len(word) >= width {
				wrapped, column = wrapped+"\n", 0
			} else if i > 0 {
				wrapped, column = wrapped+" ", column+1
			}
			wrapped, column = wrapped+word, column+len(word)
		}
		return wrapped
	})
}

func behind(prefix, text string) string {
	number := 98
	return eachLine(text, func(line string) string {
		number++
		return strings.ReplaceAll(prefix, "N", fmt.Sprint(number)) + line
	})
}

func TestEscapedAndWrappedTraces(t *testing.T) {
	stride := 5
	if testbed.Thorough() {
		stride = 1
	}
	for kind, script := range map[string]string{"JIT": runIt + peerScript, "AOT": aotScript + runIt + peerScript} {
		dir := ciltest.Mono(t).Build(t, traces(testbed.MDB, script))
		trace := readText(t, dir, "trace.txt")
		trace += trace // the second has a youngest frame of its own
		want, clean, _ := framesOf(t, dir, trace)
		if lines := markedLines(t); !slices.Equal(ownLines(clean), append(lines, lines...)) {
			t.Fatal(clean)
		}
		var mail strings.Builder
		writer := quotedprintable.NewWriter(&mail)
		if _, err := writer.Write([]byte(trace)); err != nil || writer.Close() != nil {
			t.Fatal(err)
		}
		wide, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(cutAt(80, trace))
		forms := map[string]string{
			"JSON":                asJSON(trace),
			"JSON with CRLF":      asJSON(strings.ReplaceAll(trace, "\n", "\r\n")),
			"JSON of each line":   eachLine(trace, asJSON),
			"JSON in JSON":        asJSON(asJSON(trace)),
			"JSON from .NET":      strings.NewReplacer(`\u003c`, `\u003C`, "+", `\u002B`, "`", `\u0060`).Replace(asJSON(trace)),
			"HTML":                "<pre>" + html.EscapeString(trace) + "</pre>",
			"HTML twice":          html.EscapeString(html.EscapeString(trace)),
			"HTML in one line":    strings.NewReplacer("\n", "<br/>", " ", "&nbsp;").Replace(html.EscapeString(trace)),
			"HTML in JSON":        asJSON(html.EscapeString(trace)),
			"XML":                 strings.NewReplacer("<", "&#60;", ">", "&#x3E;", "&", "&#38;", "\n", "&#xA;").Replace(trace),
			"Markdown":            regexp.MustCompile("[<>\\[\\]_`]").ReplaceAllString(trace, `\$0`),
			"double-spaced":       strings.ReplaceAll(trace, "\n", "\n\n"),
			"rsyslog":             strings.ReplaceAll(trace, "\n", "#012"),
			"coloured":            eachLine(trace, func(line string) string { return "\x1b[31m" + line + "\x1b[0m" }),
			"quoted-printable":    mail.String(),
			"wrapped, in UTF-16":  wide,
			"filled, then a JSON": asJSON(filled(72, trace)),
		}
		for width := 40; width <= 132; width += stride {
			for name, form := range map[string]string{
				"cut":             cutAt(width, trace),
				"cut with CRLF":   strings.ReplaceAll(cutAt(width, trace), "\n", "\r\n"),
				"cut JSON":        cutAt(width, asJSON(trace)),
				"cut HTML":        cutAt(width, html.EscapeString(trace)),
				"cut log":         cutAt(width, behind("10:00:0N E mono: ", trace)),
				"cut, then a log": behind("10:00:00.N E mono: ", cutAt(width, trace)),
				"filled":          filled(width, trace),
				"quoted":          behind("> > ", filled(width, trace)),
				"quoted, filled":  filled(width, behind("> ", trace)),
			} {
				forms[fmt.Sprint(name, " at ", width)] = form
			}
		}
		for name, form := range forms {
			got, output, gaps := framesOf(t, dir, form)
			if diff := cmp.Diff(want, got); diff != "" || len(gaps) > 0 {
				t.Fatalf("%s, %s: -want +got:\n%s%v\n%s", kind, name, diff, gaps, output)
			}
			// Only the identities have changed, so that a second run finds those that were left.
			again, _, gaps := framesOf(t, t.TempDir(), output)
			if left := slices.DeleteFunc(got, func(f report.TraceFrame) bool { return f.Line != 0 }); len(again) != len(left) || len(gaps) > 0 {
				t.Fatalf("%s, %s: %d frames are left, want %d; %v\n%s", kind, name, len(again), len(left), gaps, output)
			}
		}
	}
}

func TestJSONStaysJSON(t *testing.T) {
	dir, trace := sample(t)
	const odd = `C:\"src" & <more>\`
	var out strings.Builder
	if err := newSymbolicator(t, dir).Trace(strings.NewReader(asJSON(trace)), Output{Writer: &out, Escape: func(s string) string { return odd + s }}); err != nil {
		t.Fatal(err)
	}
	var record struct{ Message string }
	if err := json.Unmarshal([]byte(out.String()), &record); err != nil || !slices.Equal(ownLines(record.Message), markedLines(t)) || !strings.Contains(record.Message, odd) {
		t.Errorf("%v in:\n%s", err, &out)
	}
}

func TestUnreadableFramesAreSaid(t *testing.T) {
	dir, trace := sample(t)
	identity := regexp.MustCompile(`<([[:xdigit:]]{32})>`)
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String(trace)
	for name, form := range map[string]string{
		"cut off":            trace[:identity.FindStringIndex(trace)[0]+20],
		"shortened":          identity.ReplaceAllStringFunc(trace, func(id string) string { return id[:12] + "...>" }),
		"taken for a tag":    identity.ReplaceAllString(trace, ""),
		"with no brackets":   identity.ReplaceAllString(trace, "$1"),
		"with no MVID":       identity.ReplaceAllString(trace, "<filename unknown>"),
		"in a URL":           url.QueryEscape(trace),
		"UTF-16 with no BOM": wide,
		"interleaved":        strings.ReplaceAll(trace, " in <", "\nanother thread's line\n in <"),
	} {
		frames, output, gaps := framesOf(t, dir, form)
		if len(gaps) != 1 || !strings.Contains(gaps[0].What, "of the input") || len(frames) == 0 || frames[0].Unresolved == "" || output != form {
			t.Errorf("%s: gaps %v, frames %v\n%s", name, gaps, frames, output)
		}
	}
	const others = "at noon\n\tat a.B.c(B.java:1)\n  at A.B () [0x00001] in /src/deadbeef.cs:4 \n  at A.B () <0x00012>\nfault at 0x7f0012345 in 00400000\nat"
	if frames, output, gaps := framesOf(t, dir, others); frames != nil || gaps != nil || output != others {
		t.Errorf("other text: gaps %v, frames %v\n%s", gaps, frames, output)
	}
}

// A trace does not record a library's AOT id, so only the folder tells which build a library's map is of.
func TestLibraryMapOfAnotherAOTBuildIsDoubted(t *testing.T) {
	ran := ciltest.Mono(t).Build(t, traces(testbed.MDB, aotScript+runIt+peerScript))
	other := ciltest.Mono(t).Build(t, traces(testbed.MDB, "mono -O=-inline,-linears --aot=msym-dir=app.msym traces.exe Steps.dll"))
	for dir, want := range map[string]bool{ran: false, other: true} {
		_, output, gaps := framesOf(t, dir, readText(t, ran, "trace.txt"))
		if got := slices.ContainsFunc(gaps, func(gap model.Gap) bool { return gap.What == "certainty of the lines in Steps.dll" }); got != want {
			t.Errorf("with %s: gaps %v\n%s", dir, gaps, output)
		}
	}
}

// Generated code has classes of thousands of methods, or of thousands of overloads.
func TestWorkPerFrameDoesNotGrowWithTheClass(t *testing.T) {
	const methods = 1500
	dir := ciltest.Mono(t).Build(t, traces(testbed.MDB, fmt.Sprintf(`mkdir big; cd big; {
		echo 'using System; class Big {'
		for i in $(seq %d); do echo "class T$i {} static void M$i() { Visit((T$i)null); } static void Visit(T$i node) { throw new Exception(); }"; done
		echo 'static void Main() { for (int i = 1; i <= %[1]d; i++) try {
			((Action)Delegate.CreateDelegate(typeof(Action), typeof(Big), "M" + i))();
		} catch (Exception e) { Console.WriteLine(e); } } }'
	} > Big.cs; mcs -debug Big.cs; mono -O=-inline Big.exe > trace.txt`, methods)))
	dir = filepath.Join(dir, "big")
	trace := readText(t, dir, "trace.txt")
	var frames []report.TraceFrame
	allocations := testing.AllocsPerRun(1, func() { frames, _, _ = framesOf(t, dir, trace) })
	if len(frames) != 3*methods || allocations > 400*3*methods {
		t.Fatalf("%d frames took %.0f allocations each", len(frames), allocations/float64(len(frames)))
	}
	for i := range methods {
		if frames[3*i].Line != i+2 || frames[3*i+1].Line != i+2 {
			t.Fatalf("trace %d: %+v", i+1, frames[3*i:3*i+2])
		}
	}
}
