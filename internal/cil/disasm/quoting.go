package disasm

import (
	"encoding/binary"
	"math"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"corewalk/internal/cil"
)

// reservedWords are those that either assembler refuses as a bare name, besides the opcodes.
const reservedWords = `abstract aggressiveinlining aggressiveoptimization algorithm alignment amd64 ansi any arm arm64
array as assembly assert async at auto autochar beforefieldinit bestfit blob blob_object bool brinst brnull brzero bstr
byreflike bytearray byvalstr callconv callmostderived carray catch cdecl cf char charmaperror cil class clsid compilercontrolled
constraint currency custom date decimal default demand deny disablejitoptimizer enablejittracking endfault endmac enum
error explicit extends extern false famandassem family famorassem fastcall fault field filetime filter final finally
fixed flags float float32 float64 forwarder forwardref fromunmanaged fullorigin handler hidebysig hresult ia64 idispatch
iidparam il illegal implements implicitcom implicitres import in inf inheritcheck init initonly instance int int16 int32
int64 int8 interface internalcall is iunknown lasterr lateinit lcid legacy library linkcheck literal lpstr lpstruct
lptstr lpvoid lpwstr managed marshal mdtoken method modopt modreq nan native nested newslot noappdomain noinlining
nomachine nomangle nometadata noncasdemand noncasinheritance noncaslinkdemand nooptimization noplatform noprocess
not_in_gc_heap notremotable notserialized null nullref object objectref off ole on opt optil out permitonly pinned
pinvokeimpl prejitdeny prejitgrant preservesig private privatescope property protected ptr public publickey readonly
record refany reqmin reqopt reqrefuse reqsecobj request retainappdomain retargetable retval rtspecialname runtime
safearray sealed sequential serializable specialname static stdcall storage stored_object stream streamed_object strict
string struct synchronized syschar sysstring tbstr thiscall tls to true type typedref uint uint16 uint32 uint64 uint8
unicode unmanaged unmanagedexp unsigned unused userdefined value valuetype vararg variant vbbyrefstr vector virtual void
wchar winapi windowsruntime with x86`

var reserved = sync.OnceValue(func() map[string]bool {
	words := map[string]bool{}
	for word := range strings.FieldsSeq(reservedWords) {
		words[word] = true
	}
	for op := range cil.Opcodes() {
		stem, _, _ := strings.Cut(op.String(), ".")
		words[stem] = true
	}
	return words
})

func isPrintable(b byte) bool { return ' ' <= b && b <= '~' }

func isBare(word string) bool {
	for i := range len(word) {
		c := word[i]
		letter := 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_'
		if !letter && (i == 0 || (c < '0' || c > '9') && c != '`') {
			return false
		}
	}
	return word != "" && (word[0] < 'a' || !reserved()[word])
}

// id prints a simple name, in quotes if it needs them.
func (p *printer) id(name string) *printer {
	if isBare(name) {
		return p.text(name)
	}
	return p.quoted(name, '\'')
}

// dotted prints a name in which dots need no quotes.
func (p *printer) dotted(name string) *printer {
	for word := range strings.SplitSeq(name, ".") {
		if !isBare(word) {
			return p.quoted(name, '\'')
		}
	}
	return p.text(name)
}

func (p *printer) quoted(s string, quote byte) *printer {
	p.buf = append(p.buf, quote)
	p.escaped(s, quote)
	p.buf = append(p.buf, quote)
	return p
}

// comment prints text that must stay on its line.
func (p *printer) comment(s string) *printer { return p.escaped(s, '\\') }

// escaped prints s so that it can neither end its quotes nor control a terminal.
func (p *printer) escaped(s string, quote byte) *printer {
	i := 0
	for i < len(s) && isPrintable(s[i]) && s[i] != quote && s[i] != '\\' {
		i++
	}
	p.text(s[:i])
	for ; i < len(s); i++ {
		c := s[i]
		switch {
		case c == quote || c == '\\':
			p.buf = append(p.buf, '\\', c)
		case isPrintable(c):
			p.buf = append(p.buf, c)
		case c == '\n' || c == '\r' || c == '\t':
			p.buf = append(p.buf, '\\', "tn??r"[c-'\t'])
		default:
			if r, size := utf8.DecodeRuneInString(s[i:]); size > 1 && unicode.IsGraphic(r) {
				p.text(s[i : i+size])
				i += size - 1
			} else {
				p.buf = append(p.buf, '\\', '0'+c>>6, '0'+c>>3&7, '0'+c&7)
			}
		}
	}
	return p
}

// literal prints a UTF-16 string and ends the line. Assemblers disagree on the
// encoding of their input, so anything but ASCII is given as bytes.
func (p *printer) literal(data []byte) {
	units, ascii := make([]uint16, len(data)/2), len(data)%2 == 0
	for i := range units {
		c := binary.LittleEndian.Uint16(data[2*i:])
		units[i], ascii = c, ascii && (' ' <= c && c <= '~' || c == '\n' || c == '\r' || c == '\t')
	}
	text := string(utf16.Decode(units))
	if !ascii {
		p.text("bytearray ").bytes(data)
		p.start("    // ")
	}
	p.quoted(text, '"').end()
}

// decimal returns a float in digits, unless an assembler might read them back as other bits.
func decimal(bits uint64, size int) (string, bool) {
	value := floatOf(bits, size)
	if magnitude := math.Abs(value); bits != 0 && !(1e-300 < magnitude && magnitude < 1e300) {
		return "", false // NaN, infinite, negative zero, or near the ends of the range
	}
	text := strconv.FormatFloat(value, 'g', -1, size)
	if wide, _ := strconv.ParseFloat(text, 64); size == 32 && float32(wide) != float32(value) {
		return "", false // assemblers round twice
	}
	if !strings.Contains(text, ".") {
		mantissa, exponent, scientific := strings.Cut(text, "e")
		text = mantissa + ".0"
		if scientific {
			text += "e" + exponent
		}
	}
	return text, true
}

func floatOf(bits uint64, size int) float64 {
	if size == 32 {
		return float64(math.Float32frombits(uint32(bits)))
	}
	return math.Float64frombits(bits)
}
