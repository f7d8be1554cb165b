package cil

import (
	"fmt"
	"slices"
)

// A Table is the number of a metadata table.
type Table uint8

// The tables of ECMA-335 (II.22), then those of portable PDB.
const (
	TableModule                 Table = 0x00
	TableTypeRef                Table = 0x01
	TableTypeDef                Table = 0x02
	TableFieldPtr               Table = 0x03
	TableField                  Table = 0x04
	TableMethodPtr              Table = 0x05
	TableMethodDef              Table = 0x06
	TableParamPtr               Table = 0x07
	TableParam                  Table = 0x08
	TableInterfaceImpl          Table = 0x09
	TableMemberRef              Table = 0x0a
	TableConstant               Table = 0x0b
	TableCustomAttribute        Table = 0x0c
	TableFieldMarshal           Table = 0x0d
	TableDeclSecurity           Table = 0x0e
	TableClassLayout            Table = 0x0f
	TableFieldLayout            Table = 0x10
	TableStandAloneSig          Table = 0x11
	TableEventMap               Table = 0x12
	TableEventPtr               Table = 0x13
	TableEvent                  Table = 0x14
	TablePropertyMap            Table = 0x15
	TablePropertyPtr            Table = 0x16
	TableProperty               Table = 0x17
	TableMethodSemantics        Table = 0x18
	TableMethodImpl             Table = 0x19
	TableModuleRef              Table = 0x1a
	TableTypeSpec               Table = 0x1b
	TableImplMap                Table = 0x1c
	TableFieldRVA               Table = 0x1d
	TableEncLog                 Table = 0x1e
	TableEncMap                 Table = 0x1f
	TableAssembly               Table = 0x20
	TableAssemblyProcessor      Table = 0x21
	TableAssemblyOS             Table = 0x22
	TableAssemblyRef            Table = 0x23
	TableAssemblyRefProcessor   Table = 0x24
	TableAssemblyRefOS          Table = 0x25
	TableFile                   Table = 0x26
	TableExportedType           Table = 0x27
	TableManifestResource       Table = 0x28
	TableNestedClass            Table = 0x29
	TableGenericParam           Table = 0x2a
	TableMethodSpec             Table = 0x2b
	TableGenericParamConstraint Table = 0x2c
	TableDocument               Table = 0x30
	TableMethodDebugInformation Table = 0x31
	TableLocalScope             Table = 0x32
	TableLocalVariable          Table = 0x33
	TableLocalConstant          Table = 0x34
	TableImportScope            Table = 0x35
	TableStateMachineMethod     Table = 0x36
	TableCustomDebugInformation Table = 0x37

	// TableUserString marks the operand of ldstr, an offset into the #US heap.
	TableUserString Table = 0x70

	tableCount       = TableCustomDebugInformation + 1
	noTable    Table = 0xff
	maxColumns       = 9
)

// Token returns the token of a row of the table.
func (t Table) Token(row int) Token { return Token(t)<<24 | Token(row&maxRow) }

func (t Table) String() string {
	if t < tableCount && schemas[t].name != "" {
		return schemas[t].name
	}
	return fmt.Sprintf("table %#x", uint8(t))
}

type columnKind uint8

const (
	short columnKind = iota
	long
	stringIndex
	guidIndex
	blobIndex
	rowIndex  // a row of one of the column's targets, tagged if there are several
	listIndex // the first of a run of rows, which ends where the next row's run starts
)

type column struct {
	name    string
	kind    columnKind
	targets []Table
}

const noKey = -1

type schema struct {
	name    string
	key     int // the column that names the row's owner, which Find searches
	columns []column
}

func plain(name string, kind columnKind) column { return column{name: name, kind: kind} }
func ref(name string, targets ...Table) column  { return column{name, rowIndex, targets} }
func run(name string, target Table) column      { return column{name, listIndex, []Table{target}} }

// The coded indices of II.24.2.6. A table's position is its tag.
var (
	typeDefOrRef       = []Table{TableTypeDef, TableTypeRef, TableTypeSpec}
	hasConstant        = []Table{TableField, TableParam, TableProperty}
	hasCustomAttribute = []Table{
		TableMethodDef, TableField, TableTypeRef, TableTypeDef, TableParam, TableInterfaceImpl,
		TableMemberRef, TableModule, TableDeclSecurity, TableProperty, TableEvent, TableStandAloneSig,
		TableModuleRef, TableTypeSpec, TableAssembly, TableAssemblyRef, TableFile, TableExportedType,
		TableManifestResource, TableGenericParam, TableGenericParamConstraint, TableMethodSpec,
	}
	hasFieldMarshal           = []Table{TableField, TableParam}
	hasDeclSecurity           = []Table{TableTypeDef, TableMethodDef, TableAssembly}
	memberRefParent           = []Table{TableTypeDef, TableTypeRef, TableModuleRef, TableMethodDef, TableTypeSpec}
	hasSemantics              = []Table{TableEvent, TableProperty}
	methodDefOrRef            = []Table{TableMethodDef, TableMemberRef}
	memberForwarded           = []Table{TableField, TableMethodDef}
	implementation            = []Table{TableFile, TableAssemblyRef, TableExportedType}
	customAttributeType       = []Table{noTable, noTable, TableMethodDef, TableMemberRef, noTable}
	resolutionScope           = []Table{TableModule, TableModuleRef, TableAssemblyRef, TableTypeRef}
	typeOrMethodDef           = []Table{TableTypeDef, TableMethodDef}
	hasCustomDebugInformation = slices.Concat(hasCustomAttribute,
		[]Table{TableDocument, TableLocalScope, TableLocalVariable, TableLocalConstant, TableImportScope})
)

var schemas = [tableCount]schema{
	TableModule: {"Module", noKey, []column{
		plain("Generation", short), plain("Name", stringIndex), plain("Mvid", guidIndex),
		plain("EncId", guidIndex), plain("EncBaseId", guidIndex),
	}},
	TableTypeRef: {"TypeRef", noKey, []column{
		ref("ResolutionScope", resolutionScope...), plain("Name", stringIndex), plain("Namespace", stringIndex),
	}},
	TableTypeDef: {"TypeDef", noKey, []column{
		plain("Flags", long), plain("Name", stringIndex), plain("Namespace", stringIndex),
		ref("Extends", typeDefOrRef...), run("FieldList", TableField), run("MethodList", TableMethodDef),
	}},
	TableFieldPtr: {"FieldPtr", 0, []column{ref("Field", TableField)}},
	TableField: {"Field", noKey, []column{
		plain("Flags", short), plain("Name", stringIndex), plain("Signature", blobIndex),
	}},
	TableMethodPtr: {"MethodPtr", 0, []column{ref("Method", TableMethodDef)}},
	TableMethodDef: {"MethodDef", noKey, []column{
		plain("RVA", long), plain("ImplFlags", short), plain("Flags", short),
		plain("Name", stringIndex), plain("Signature", blobIndex), run("ParamList", TableParam),
	}},
	TableParamPtr: {"ParamPtr", 0, []column{ref("Param", TableParam)}},
	TableParam: {"Param", noKey, []column{
		plain("Flags", short), plain("Sequence", short), plain("Name", stringIndex),
	}},
	TableInterfaceImpl: {"InterfaceImpl", 0, []column{ref("Class", TableTypeDef), ref("Interface", typeDefOrRef...)}},
	TableMemberRef: {"MemberRef", noKey, []column{
		ref("Class", memberRefParent...), plain("Name", stringIndex), plain("Signature", blobIndex),
	}},
	TableConstant: {"Constant", 1, []column{
		plain("Type", short), ref("Parent", hasConstant...), plain("Value", blobIndex),
	}},
	TableCustomAttribute: {"CustomAttribute", 0, []column{
		ref("Parent", hasCustomAttribute...), ref("Type", customAttributeType...), plain("Value", blobIndex),
	}},
	TableFieldMarshal: {"FieldMarshal", 0, []column{ref("Parent", hasFieldMarshal...), plain("NativeType", blobIndex)}},
	TableDeclSecurity: {"DeclSecurity", 1, []column{
		plain("Action", short), ref("Parent", hasDeclSecurity...), plain("PermissionSet", blobIndex),
	}},
	TableClassLayout: {"ClassLayout", 2, []column{
		plain("PackingSize", short), plain("ClassSize", long), ref("Parent", TableTypeDef),
	}},
	TableFieldLayout:   {"FieldLayout", 1, []column{plain("Offset", long), ref("Field", TableField)}},
	TableStandAloneSig: {"StandAloneSig", noKey, []column{plain("Signature", blobIndex)}},
	TableEventMap:      {"EventMap", 0, []column{ref("Parent", TableTypeDef), run("EventList", TableEvent)}},
	TableEventPtr:      {"EventPtr", 0, []column{ref("Event", TableEvent)}},
	TableEvent: {"Event", noKey, []column{
		plain("Flags", short), plain("Name", stringIndex), ref("EventType", typeDefOrRef...),
	}},
	TablePropertyMap: {"PropertyMap", 0, []column{ref("Parent", TableTypeDef), run("PropertyList", TableProperty)}},
	TablePropertyPtr: {"PropertyPtr", 0, []column{ref("Property", TableProperty)}},
	TableProperty: {"Property", noKey, []column{
		plain("Flags", short), plain("Name", stringIndex), plain("Type", blobIndex),
	}},
	TableMethodSemantics: {"MethodSemantics", 2, []column{
		plain("Semantics", short), ref("Method", TableMethodDef), ref("Association", hasSemantics...),
	}},
	TableMethodImpl: {"MethodImpl", 0, []column{
		ref("Class", TableTypeDef), ref("MethodBody", methodDefOrRef...), ref("MethodDeclaration", methodDefOrRef...),
	}},
	TableModuleRef: {"ModuleRef", noKey, []column{plain("Name", stringIndex)}},
	TableTypeSpec:  {"TypeSpec", noKey, []column{plain("Signature", blobIndex)}},
	TableImplMap: {"ImplMap", 1, []column{
		plain("MappingFlags", short), ref("MemberForwarded", memberForwarded...), plain("ImportName", stringIndex),
		ref("ImportScope", TableModuleRef),
	}},
	TableFieldRVA: {"FieldRVA", 1, []column{plain("RVA", long), ref("Field", TableField)}},
	TableEncLog:   {"EncLog", noKey, []column{plain("Token", long), plain("FuncCode", long)}},
	TableEncMap:   {"EncMap", noKey, []column{plain("Token", long)}},
	TableAssembly: {"Assembly", noKey, []column{
		plain("HashAlgId", long), plain("Major", short), plain("Minor", short),
		plain("Build", short), plain("Revision", short), plain("Flags", long),
		plain("PublicKey", blobIndex), plain("Name", stringIndex), plain("Culture", stringIndex),
	}},
	TableAssemblyProcessor: {"AssemblyProcessor", noKey, []column{plain("Processor", long)}},
	TableAssemblyOS: {"AssemblyOS", noKey, []column{
		plain("Platform", long), plain("Major", long), plain("Minor", long),
	}},
	TableAssemblyRef: {"AssemblyRef", noKey, []column{
		plain("Major", short), plain("Minor", short), plain("Build", short),
		plain("Revision", short), plain("Flags", long), plain("PublicKeyOrToken", blobIndex),
		plain("Name", stringIndex), plain("Culture", stringIndex), plain("HashValue", blobIndex),
	}},
	TableAssemblyRefProcessor: {"AssemblyRefProcessor", noKey, []column{plain("Processor", long), ref("AssemblyRef", TableAssemblyRef)}},
	TableAssemblyRefOS: {"AssemblyRefOS", noKey, []column{
		plain("Platform", long), plain("Major", long), plain("Minor", long),
		ref("AssemblyRef", TableAssemblyRef),
	}},
	TableFile: {"File", noKey, []column{
		plain("Flags", long), plain("Name", stringIndex), plain("HashValue", blobIndex),
	}},
	TableExportedType: {"ExportedType", noKey, []column{
		plain("Flags", long), plain("TypeDefId", long), plain("Name", stringIndex),
		plain("Namespace", stringIndex), ref("Implementation", implementation...),
	}},
	TableManifestResource: {"ManifestResource", noKey, []column{
		plain("Offset", long), plain("Flags", long), plain("Name", stringIndex),
		ref("Implementation", implementation...),
	}},
	TableNestedClass: {"NestedClass", 0, []column{ref("NestedClass", TableTypeDef), ref("EnclosingClass", TableTypeDef)}},
	TableGenericParam: {"GenericParam", 2, []column{
		plain("Number", short), plain("Flags", short), ref("Owner", typeOrMethodDef...),
		plain("Name", stringIndex),
	}},
	TableMethodSpec:             {"MethodSpec", noKey, []column{ref("Method", methodDefOrRef...), plain("Instantiation", blobIndex)}},
	TableGenericParamConstraint: {"GenericParamConstraint", 0, []column{ref("Owner", TableGenericParam), ref("Constraint", typeDefOrRef...)}},
	TableDocument: {"Document", noKey, []column{
		plain("Name", blobIndex), plain("HashAlgorithm", guidIndex), plain("Hash", blobIndex),
		plain("Language", guidIndex),
	}},
	TableMethodDebugInformation: {"MethodDebugInformation", noKey, []column{ref("Document", TableDocument), plain("SequencePoints", blobIndex)}},
	TableLocalScope: {"LocalScope", 0, []column{
		ref("Method", TableMethodDef), ref("ImportScope", TableImportScope), run("VariableList", TableLocalVariable),
		run("ConstantList", TableLocalConstant), plain("StartOffset", long), plain("Length", long),
	}},
	TableLocalVariable: {"LocalVariable", noKey, []column{
		plain("Attributes", short), plain("Index", short), plain("Name", stringIndex),
	}},
	TableLocalConstant:      {"LocalConstant", noKey, []column{plain("Name", stringIndex), plain("Signature", blobIndex)}},
	TableImportScope:        {"ImportScope", noKey, []column{ref("Parent", TableImportScope), plain("Imports", blobIndex)}},
	TableStateMachineMethod: {"StateMachineMethod", 0, []column{ref("MoveNextMethod", TableMethodDef), ref("KickoffMethod", TableMethodDef)}},
	TableCustomDebugInformation: {"CustomDebugInformation", 0, []column{
		ref("Parent", hasCustomDebugInformation...), plain("Kind", guidIndex), plain("Value", blobIndex),
	}},
}
