package disasm_test

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"corewalk/internal/cil/ciltest"
	"corewalk/internal/cil/disasm"
	"corewalk/internal/testbed"
)

func libraries(t *testing.T) []string {
	t.Helper()
	paths := slices.Concat(ciltest.Files(t, ciltest.MonoLibraries(t), ".dll", ".exe"), ciltest.Files(t, ciltest.DotNetLibraries(t), ".dll"))
	// The reference assemblies of old profiles are numerous and alike.
	return slices.DeleteFunc(paths, func(path string) bool { return strings.Contains(path, "-api/") && !testbed.Thorough() })
}

func TestEveryLibraryDisassembles(t *testing.T) {
	t.Parallel()
	paths := libraries(t)
	for _, path := range paths {
		if gaps, err := disasm.Write(t.Context(), io.Discard, ciltest.Open(t, path), disasm.Options{}); err != nil || len(gaps) > 0 {
			t.Errorf("%s: %v, %+v", path, err, gaps)
		}
	}
	t.Logf("%d assemblies", len(paths))
}

// The printed text is parsed here, so the comparison covers what a user sees.
func TestInstructionsAgreeWithCecil(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ folder, example string }{
		"mono":   {ciltest.MonoLibraries(t), "/4.5/mscorlib.dll"},
		"dotnet": {ciltest.DotNetLibraries(t), "/System.Net.Sockets.dll"},
	} {
		t.Run(name, func(t *testing.T) {
			paths := slices.DeleteFunc(ciltest.Files(t, c.folder, ".dll", ".exe"), func(path string) bool {
				return !testbed.Thorough() && !strings.HasSuffix(path, c.example)
			})
			cecil, lines := ciltest.Cecil(t, "code", paths), 0
			for i, path := range paths {
				want := cecil(i)
				lines += strings.Count(want, "\n")
				ciltest.SameLines(t, path, asCecil(whole(t, path)), want)
			}
			if t.Logf("%d lines of %d assemblies", lines, len(paths)); lines < 10_000 {
				t.Error("too few were compared")
			}
		})
	}
}

// asCecil rewrites a disassembly's code in the oracle's format.
func asCecil(text string) string {
	methods := map[string]string{}
	for _, method := range strings.Split(text, " .method ")[1:] {
		header, body, _ := strings.Cut(method, "\n")
		// Cecil reads no body for an internal call, though reference assemblies give it one.
		if _, code, ok := strings.Cut(body, " .maxstack "); ok && !strings.Contains(header, " internalcall ") {
			methods[header[len(header)-10:]] = codeAsCecil(code)
		}
	}
	var out strings.Builder
	for _, token := range slices.Sorted(maps.Keys(methods)) {
		out.WriteString("method " + token + "\n" + methods[token])
	}
	return out.String()
}

var (
	instructionLine = regexp.MustCompile(`^IL_([0-9a-f]+):  (\S+) *(.*)`)
	label           = regexp.MustCompile(`IL_([0-9a-f]+)`)
)

func offsetOf(digits string) int64 {
	n, _ := strconv.ParseInt(digits, 16, 64)
	return n
}

func codeAsCecil(code string) string {
	var out strings.Builder
	var blocks blockParser
	lines := strings.Split(code, "\n")
	for i := 0; i < len(lines) && blocks.depth >= 0; i++ {
		line := strings.TrimSpace(lines[i])
		match := instructionLine.FindStringSubmatch(line)
		if match == nil {
			blocks.line(line)
			continue
		}
		blocks.at(strconv.FormatInt(offsetOf(match[1]), 10))
		operand := match[3]
		if strings.HasPrefix(operand, "bytearray") {
			for operand, _, _ = strings.Cut(operand, "//"); !strings.Contains(operand, ")"); {
				i++
				more, _, _ := strings.Cut(lines[i], "//")
				operand += more
			}
		}
		fmt.Fprintf(&out, "%d %s%s\n", offsetOf(match[1]), match[2], operandAsCecil(match[2], operand))
	}
	blocks.at("end")
	return out.String() + blocks.String()
}

func hexBytes(text string) []byte {
	_, text, _ = strings.Cut(text, "(")
	text, _, _ = strings.Cut(text, ")")
	data, _ := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	return data
}

func operandAsCecil(op, operand string) string {
	switch {
	case op == "ldstr":
		return " " + stringAsCecil(operand)
	case op == "ldc.r4" || op == "ldc.r8":
		return " " + floatAsCecil(op, operand)
	case operand == "" || strings.HasPrefix(operand, "//"):
		return ""
	case op == "switch" || strings.HasPrefix(operand, "IL_"):
		var targets string
		for _, match := range label.FindAllStringSubmatch(operand, -1) {
			targets += fmt.Sprint(" ", offsetOf(match[1]))
		}
		return targets
	case operand[0] == '-' || '0' <= operand[0] && operand[0] <= '9':
		number, _, _ := strings.Cut(operand, " ")
		return " " + strings.Replace(number, "0x8000000000000000", "-9223372036854775808", 1)
	case op == "calli":
		return " signature"
	}
	return " " + memberAsCecil(operand)
}

func stringAsCecil(operand string) string {
	var units strings.Builder
	if text, err := strconv.Unquote(operand); err == nil {
		for _, c := range text {
			fmt.Fprintf(&units, "%04x", c)
		}
		return units.String()
	}
	for unit := range slices.Chunk(hexBytes(operand), 2) {
		fmt.Fprintf(&units, "%04x", binary.LittleEndian.Uint16(unit))
	}
	return units.String()
}

func floatAsCecil(op, operand string) string {
	value, err := strconv.ParseFloat(operand, 64)
	switch {
	case err != nil:
		return fmt.Sprint(binary.LittleEndian.Uint64(append(hexBytes(operand), 0, 0, 0, 0)))
	case op == "ldc.r4":
		return fmt.Sprint(math.Float32bits(float32(value)))
	}
	return fmt.Sprint(math.Float64bits(value))
}

var (
	memberName = regexp.MustCompile(`::('[^']*'|[^<( ]+)`)
	plainType  = regexp.MustCompile(`^(?:valuetype \[[^\]]+\]|\[[^\]]+\])?((?:'[^']*'|[\w.` + "`" + `/])+)$`)
	lastName   = regexp.MustCompile(`[^./]*$`)
	primitive  = regexp.MustCompile(`^(bool|char|u?int\d+|float\d+|string|object|typedref)$`)
)

// memberAsCecil returns the name of a member or named type, and "spec" for any other type.
func memberAsCecil(operand string) string {
	if match := memberName.FindStringSubmatch(operand); match != nil {
		name, _, _ := strings.Cut(strings.Trim(match[1], "'"), "$PST")
		return name
	}
	if match := plainType.FindStringSubmatch(operand); match != nil && !primitive.MatchString(operand) {
		return lastName.FindString(strings.ReplaceAll(match[1], "'", ""))
	}
	return "spec"
}

// A blockParser recovers exception clauses from braces, or from their flat form.
type blockParser struct {
	depth   int
	word    string
	open    []*block
	closed  *block
	waiting []*string // for the offset of the next instruction
	clauses []*block
}

type block struct {
	word, start, end string
	try              *block
}

func (p *blockParser) at(offset string) {
	for _, place := range p.waiting {
		*place = offset
	}
	p.waiting = nil
}

func (p *blockParser) line(line string) {
	word, _, _ := strings.Cut(line, " ")
	switch labels := label.FindAllStringSubmatch(line, -1); {
	case word == ".try" && len(labels) >= 4:
		at := func(i int) string { return fmt.Sprint(offsetOf(labels[i][1])) }
		last := len(labels) - 1
		p.clauses = append(p.clauses, &block{strings.Fields(line)[4], at(last - 1), at(last), &block{start: at(0), end: at(1)}})
	case word == ".try" && len(labels) == 2: // the same block again
	case slices.Contains([]string{".try", "catch", "filter", "finally", "fault"}, word):
		p.word = word
	case word == "{":
		b := &block{word: p.word}
		if p.word != ".try" {
			b.try = p.closed.try
		} else {
			b.try = b
		}
		p.depth, p.word, p.open, p.waiting = p.depth+1, "handler", append(p.open, b), append(p.waiting, &b.start)
	case word == "}":
		if p.depth--; p.depth < 0 {
			return
		}
		p.closed, p.open = p.open[p.depth], p.open[:p.depth]
		p.word, p.waiting = "handler", append(p.waiting, &p.closed.end)
		if p.closed.word != ".try" && p.closed.word != "filter" {
			p.clauses = append(p.clauses, p.closed)
		}
	}
}

func (p *blockParser) String() string {
	kinds := map[string]int{"catch": 0, "handler": 1, "filter": 1, "finally": 2, "fault": 4}
	var lines []string
	for _, c := range p.clauses {
		lines = append(lines, fmt.Sprintf("clause %d %s-%s %s-%s\n", kinds[c.word], c.try.start, c.try.end, c.start, c.end))
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}
