package bytecode

import (
	"strings"
	"sync"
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

// The opcodes of JVMS 6.5 that begin or end a family, or need a case of their own.
const (
	opLdc, opLdcW, opLdc2W                                   = 18, 19, 20
	opIload, opAload, opIload0, opAload0                     = 21, 25, 26, 42
	opAload3                                                 = 45
	opIstore, opAstore, opIstore0, opAstore3                 = 54, 58, 59, 78
	opIaload, opSaload, opIastore, opSastore                 = 46, 53, 79, 86
	opIdiv, opLdiv, opIrem, opLrem                           = 108, 109, 112, 113
	opArraylength, opCheckcast, opInstanceof, opMonitorenter = 190, 192, 193, 194
	opBipush, opSipush                                       = 16, 17
	opNew, opNewarray, opAnewarray                           = 187, 188, 189
	opIinc                                                   = 132
	opIfeq, opGoto, opJsr, opRet                             = 153, 167, 168, 169
	opTableswitch, opLookupswitch                            = 170, 171
	opIreturn, opReturn                                      = 172, 177
	opGetstatic, opPutstatic                                 = 178, 179
	opGetfield, opPutfield                                   = 180, 181
	opInvokevirtual, opInvokestatic                          = 182, 184
	opInvokeinterface, opInvokedynamic                       = 185, 186
	opAthrow, opWide, opMultianewarray                       = 191, 196, 197
	opIfnull, opIfnonnull, opGotoW, opJsrW                   = 198, 199, 200, 201
	opFirstRewritten                                         = 203
	opLoadedReference, opLoadedReferenceWide                 = 230, 231
	familyKinds                                              = "IJFDL"
)

// namesLocal reports whether the only operand of an opcode is a slot.
func namesLocal(op int) bool {
	return op >= opIload && op <= opAload || op >= opIstore && op <= opAstore || op == opRet
}

// namesClass reports whether the only operand of an opcode is the constant of a class.
func namesClass(op int) bool {
	return op == opNew || op == opAnewarray || op == opCheckcast || op == opInstanceof
}
