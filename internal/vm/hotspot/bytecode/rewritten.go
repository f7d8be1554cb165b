package bytecode

import "strings"

// Rewritten has the opcode that each of HotSpot's own stands for, or zero if that is not known.
// One that fuses two bytecodes leaves the second in place.
type Rewritten []byte

// RewrittenAs takes the names of HotSpot's own opcodes in their order, which differs between releases.
func RewrittenAs(names []string) Rewritten {
	opcodes := make(Rewritten, len(names))
	for i, name := range names {
		opcodes[i] = standsFor(strings.TrimPrefix(strings.TrimPrefix(name, "no"), "fast_"))
	}
	return opcodes
}

func standsFor(name string) byte {
	switch name {
	case "aload_0", "iaccess_0", "aaccess_0", "faccess_0":
		return opAload0
	case "iload", "iload2", "icaload":
		return opIload
	case "invokevfinal", "invokehandle":
		return opInvokevirtual
	case "linearswitch", "binaryswitch":
		return opLookupswitch
	case "aldc":
		return opLoadedReference
	case "aldc_w":
		return opLoadedReferenceWide
	case "return_register_finalizer":
		return opReturn
	}
	switch { // after a letter for the field's type
	case strings.HasSuffix(name, "getfield"):
		return opGetfield
	case strings.HasSuffix(name, "putfield"):
		return opPutfield
	default:
		return 0
	}
}
