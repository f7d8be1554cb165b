package check

// A Rule is a demand that ECMA-335 or the runtimes make of an assembly.
type Rule struct{ Name, Remedy string }

const (
	regenerate = "Rebuild the assembly. If a generator, weaver or obfuscator wrote it, that tool is at fault."
	fixCode    = "Fix the IL that was emitted for this method; `corewalk il --method` shows it."
)

// The rules. docs/assemblies.md describes each.
var (
	unreadable = Rule{"unreadable", "Copy or build the file again."}
	indexRange = Rule{"index-range", regenerate}
	signature  = Rule{"signature", regenerate}

	nesting          = Rule{"nesting", "Give each nested type, and no other, nested visibility and one enclosing type."}
	inheritanceCycle = Rule{"inheritance-cycle", "Break the cycle. If it spans assemblies, rebuild them together."}
	baseType         = Rule{"base-type", "Derive it from a class that is not sealed, or rebuild it against this version of its base."}
	missingType      = Rule{"missing-type", "Deploy the version that this assembly was built against, or rebuild it."}
	valueCycle       = Rule{"value-cycle", "Make one of these types a class, or the field static."}
	valueSealed      = Rule{"value-sealed", "Mark the type sealed."}
	duplicateType    = Rule{"duplicate-type", "Rename or remove one of the two."}
	duplicateMember  = Rule{"duplicate-member", "Rename or remove one of the two."}

	delegateBase        = Rule{"delegate-base", "Make it extend System.MulticastDelegate directly."}
	delegateSealed      = Rule{"delegate-sealed", "Mark the type sealed."}
	delegateCtor        = Rule{"delegate-ctor", "Declare one `instance void .ctor(object, native int) runtime managed`."}
	delegateInvoke      = Rule{"delegate-invoke", "Declare one virtual instance method Invoke as `runtime managed`, and keep linkers from removing it."}
	delegateBeginInvoke = Rule{"delegate-begin-invoke", "Declare `IAsyncResult BeginInvoke` with Invoke's parameters, an AsyncCallback and an object, as `runtime managed`."}
	delegateEndInvoke   = Rule{"delegate-end-invoke", "Declare EndInvoke with Invoke's return type, its by-reference parameters and an IAsyncResult, as `runtime managed`."}

	enumField   = Rule{"enum-field", "Give the enum one instance field of an integer type, and make its other fields static literals."}
	enumMembers = Rule{"enum-members", "Remove them, or make the type a struct."}

	interfaceShape        = Rule{"interface-shape", "Make the interface abstract and unsealed, with no base type."}
	interfaceMembers      = Rule{"interface-members", "Remove the member, or make it static."}
	interfaceImpl         = Rule{"interface-impl", "List only interfaces after `implements`."}
	missingImplementation = Rule{"missing-implementation", "Implement the method, or rebuild against this version of the type that declares it."}

	methodFlags = Rule{"method-flags", "Correct the method's attributes."}
	fieldData   = Rule{"field-data", regenerate}

	missingBody     = Rule{"missing-body", "Give the method a body, or mark it abstract, pinvokeimpl or internalcall."}
	methodBody      = Rule{"method-body", fixCode}
	opcode          = Rule{"opcode", fixCode}
	operand         = Rule{"operand", fixCode}
	branchTarget    = Rule{"branch-target", fixCode}
	stackBalance    = Rule{"stack-balance", fixCode}
	exceptionRegion = Rule{"exception-region", fixCode}
)
