package disasm

// A word stands for a value of some bits of a row's flags.
type word struct {
	mask, value uint32
	text        string
}

func bit(mask uint32, text string) word { return word{mask, mask, text} }

// words prints what applies of a table, with a space after each word. Bits that
// the table does not know are given as a number, except for those in implied,
// which an assembler sets by itself.
func (p *printer) words(table []word, flags, implied uint32) *printer {
	rest := flags &^ implied
	for _, w := range table {
		if flags&w.mask == w.value {
			p.text(w.text).text(" ")
			rest &^= w.mask
		}
	}
	if rest != 0 {
		p.text("/* and flags 0x").hex(uint64(rest), 4).text(" */ ")
	}
	return p
}

const (
	typeHasSecurity   = 0x40000
	fieldImplied      = 0x1000 | 0x8000 | 0x100 // marshalling, default value, data
	methodImplied     = 0x4000 | 0x2000         // security, P/Invoke
	paramImplied      = 0x1000 | 0x2000         // default value, marshalling
	propertyImplied   = 0x1000                  // default value
	assemblyImplied   = 0x1                     // public key
	fileHasNoMetadata = 0x1
)

// The attributes of II.23.1.
var (
	typeWords = []word{
		bit(0x20, "interface"), {7, 0, "private"}, {7, 1, "public"}, {7, 2, "nested public"}, {7, 3, "nested private"},
		{7, 4, "nested family"}, {7, 5, "nested assembly"}, {7, 6, "nested famandassem"}, {7, 7, "nested famorassem"},
		bit(0x80, "abstract"), {0x18, 0, "auto"}, {0x18, 0x8, "sequential"}, {0x18, 0x10, "explicit"},
		{0x30000, 0, "ansi"}, {0x30000, 0x10000, "unicode"}, {0x30000, 0x20000, "autochar"},
		bit(0x1000, "import"), bit(0x2000, "serializable"), bit(0x4000, "windowsruntime"), bit(0x100, "sealed"),
		bit(0x100000, "beforefieldinit"), bit(0x400, "specialname"), bit(0x800, "rtspecialname"),
	}
	exportWords = []word{
		bit(0x200000, "forwarder"), {7, 1, "public"}, {7, 2, "nested public"}, {7, 3, "nested private"},
		{7, 4, "nested family"}, {7, 5, "nested assembly"}, {7, 6, "nested famandassem"}, {7, 7, "nested famorassem"},
	}
	accessWords = []word{
		{7, 0, "privatescope"}, {7, 1, "private"}, {7, 2, "famandassem"}, {7, 3, "assembly"},
		{7, 4, "family"}, {7, 5, "famorassem"}, {7, 6, "public"},
	}
	fieldWords = []word{
		bit(0x10, "static"), bit(0x20, "initonly"), bit(0x40, "literal"), bit(0x80, "notserialized"),
		bit(0x200, "specialname"), bit(0x400, "rtspecialname"),
	}
	methodWords = []word{
		bit(0x80, "hidebysig"), bit(0x100, "newslot"), bit(0x800, "specialname"), bit(0x1000, "rtspecialname"),
		bit(0x10, "static"), bit(0x400, "abstract"), bit(0x200, "strict"), bit(0x40, "virtual"), bit(0x20, "final"),
		bit(0x8, "unmanagedexp"), bit(0x8000, "reqsecobj"),
	}
	implWords = []word{
		{3, 0, "cil"}, {3, 1, "native"}, {3, 2, "optil"}, {3, 3, "runtime"}, {4, 0, "managed"}, {4, 4, "unmanaged"},
		bit(0x10, "forwardref"), bit(0x80, "preservesig"), bit(0x1000, "internalcall"), bit(0x20, "synchronized"),
		bit(0x8, "noinlining"), bit(0x40, "nooptimization"), bit(0x100, "aggressiveinlining"),
		bit(0x200, "aggressiveoptimization"), bit(0x2000, "async"),
	}
	pinvokeWords = []word{
		bit(0x1, "nomangle"), {6, 2, "ansi"}, {6, 4, "unicode"}, {6, 6, "autochar"}, bit(0x40, "lasterr"),
		{0x700, 0x100, "winapi"}, {0x700, 0x200, "cdecl"}, {0x700, 0x300, "stdcall"}, {0x700, 0x400, "thiscall"},
		{0x700, 0x500, "fastcall"}, {0x30, 0x10, "bestfit:on"}, {0x30, 0x20, "bestfit:off"},
		{0x3000, 0x1000, "charmaperror:on"}, {0x3000, 0x2000, "charmaperror:off"},
	}
	paramWords        = []word{bit(0x1, "[in]"), bit(0x2, "[out]"), bit(0x10, "[opt]")}
	genericParamWords = []word{
		{3, 1, "+"}, {3, 2, "-"}, bit(0x4, "class"), bit(0x8, "valuetype"), bit(0x20, "byreflike"), bit(0x10, ".ctor"),
	}
	specialNameWords = []word{bit(0x200, "specialname"), bit(0x400, "rtspecialname")}
	accessorWords    = []word{
		bit(0x1, ".set"), bit(0x2, ".get"), bit(0x4, ".other"), bit(0x8, ".addon"), bit(0x10, ".removeon"), bit(0x20, ".fire"),
	}
	assemblyWords = []word{bit(0x100, "retargetable"), {0xe00, 0x200, "windowsruntime"}}
	resourceWords = []word{{7, 1, "public"}, {7, 2, "private"}}
	fixupWords    = []word{
		bit(0x1, "int32"), bit(0x2, "int64"), bit(0x4, "fromunmanaged"), bit(0x8, "retainappdomain"), bit(0x10, "callmostderived"),
	}
)
