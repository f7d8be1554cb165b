package bytecode

import (
	"strings"
	"sync"
)

// form is the layout of what follows an opcode.
type form uint8

const (
	noOperands    form = iota
	localByte          // a slot; two bytes after wide
	signedByte         // bipush
	signedShort        // sipush
	arrayType          // newarray
	increment          // iinc: a slot and a step; two bytes each after wide
	constantByte       // ldc
	constant           // an index into the pool
	dimensions         // that and a count
	interfaceCall      // that, a count and a zero
	callSite           // that and two zeros
	branch
	wideBranch
	cases
	widened
)

// mnemonics names the opcodes of JVMS 6.5 in order. A * repeats a name with the letters of these types before it,
// a + with the first four of them, and a # with the numbers 0 to 3 after it.
const mnemonics = "nop aconst_null iconst_m1 iconst_# iconst_4 iconst_5 lconst_0 lconst_1 fconst_0 fconst_1 fconst_2 dconst_0 dconst_1 " +
	"bipush sipush ldc ldc_w ldc2_w *load *load_# *aload baload caload saload *store *store_# *astore bastore castore sastore " +
	"pop pop2 dup dup_x1 dup_x2 dup2 dup2_x1 dup2_x2 swap +add +sub +mul +div +rem +neg " +
	"ishl lshl ishr lshr iushr lushr iand land ior lor ixor lxor iinc " +
	"i2l i2f i2d l2i l2f l2d f2i f2l f2d d2i d2l d2f i2b i2c i2s lcmp fcmpl fcmpg dcmpl dcmpg " +
	"ifeq ifne iflt ifge ifgt ifle if_icmpeq if_icmpne if_icmplt if_icmpge if_icmpgt if_icmple if_acmpeq if_acmpne " +
	"goto jsr ret tableswitch lookupswitch *return return getstatic putstatic getfield putfield " +
	"invokevirtual invokespecial invokestatic invokeinterface invokedynamic new newarray anewarray arraylength athrow " +
	"checkcast instanceof monitorenter monitorexit wide multianewarray ifnull ifnonnull goto_w jsr_w"

var opcodeNames = sync.OnceValue(func() (names []string) {
	for word := range strings.FieldsSeq(mnemonics) {
		prefixes, suffixes := []string{""}, []string{""}
		switch word[0] {
		case '*':
			prefixes = strings.Split("ilfda", "")
		case '+':
			prefixes = strings.Split("ilfd", "")
		}
		if strings.HasSuffix(word, "#") {
			suffixes = strings.Split("0123", "")
		}
		for _, prefix := range prefixes {
			for _, suffix := range suffixes {
				names = append(names, prefix+strings.Trim(word, "*+#")+suffix)
			}
		}
	}
	return names
})

func formOf(op int) form {
	const opBipush, opSipush, opNew, opNewarray, opAnewarray = 16, 17, 187, 188, 189
	switch {
	case op >= opIload && op <= opAload, op >= opIstore && op <= opAstore, op == opRet:
		return localByte
	case op >= opIfeq && op <= opJsr, op == opIfnull, op == opIfnonnull:
		return branch
	case op >= opGetstatic && op <= opInvokestatic:
		return constant
	}
	switch op {
	case opBipush:
		return signedByte
	case opSipush:
		return signedShort
	case opNewarray:
		return arrayType
	case opIinc:
		return increment
	case opLdc:
		return constantByte
	case opLdcW, opLdc2W, opNew, opAnewarray, opCheckcast, opInstanceof:
		return constant
	case opMultianewarray:
		return dimensions
	case opInvokeinterface:
		return interfaceCall
	case opInvokedynamic:
		return callSite
	case opGotoW, opJsrW:
		return wideBranch
	case opTableswitch, opLookupswitch:
		return cases
	case opWide:
		return widened
	default:
		return noOperands
	}
}
