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

	// TableCount is the number after that of the last table.
	TableCount       = TableCustomDebugInformation + 1
	noTable    Table = 0xff
	maxColumns       = 9
)

// Token returns the token of a row of the table.
func (t Table) Token(row int) Token { return Token(t)<<24 | Token(row&maxRow) }

func (t Table) String() string {
	if t < TableCount && schemas[t].name != "" {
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

func plain(name string, columns ...column) schema          { return schema{name, noKey, columns} }
func keyed(name string, key int, columns ...column) schema { return schema{name, key, columns} }

func u16(name string) column                   { return column{name: name, kind: short} }
func u32(name string) column                   { return column{name: name, kind: long} }
func text(name string) column                  { return column{name: name, kind: stringIndex} }
func guid(name string) column                  { return column{name: name, kind: guidIndex} }
func blob(name string) column                  { return column{name: name, kind: blobIndex} }
func ref(name string, targets ...Table) column { return column{name, rowIndex, targets} }
func run(name string, target Table) column     { return column{name, listIndex, []Table{target}} }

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

var schemas = [TableCount]schema{
	TableModule:  plain("Module", u16("Generation"), text("Name"), guid("Mvid"), guid("EncId"), guid("EncBaseId")),
	TableTypeRef: plain("TypeRef", ref("ResolutionScope", resolutionScope...), text("Name"), text("Namespace")),
	TableTypeDef: plain("TypeDef", u32("Flags"), text("Name"), text("Namespace"), ref("Extends", typeDefOrRef...),
		run("FieldList", TableField), run("MethodList", TableMethodDef)),
	TableFieldPtr:  keyed("FieldPtr", 0, ref("Field", TableField)),
	TableField:     plain("Field", u16("Flags"), text("Name"), blob("Signature")),
	TableMethodPtr: keyed("MethodPtr", 0, ref("Method", TableMethodDef)),
	TableMethodDef: plain("MethodDef", u32("RVA"), u16("ImplFlags"), u16("Flags"), text("Name"), blob("Signature"),
		run("ParamList", TableParam)),
	TableParamPtr:      keyed("ParamPtr", 0, ref("Param", TableParam)),
	TableParam:         plain("Param", u16("Flags"), u16("Sequence"), text("Name")),
	TableInterfaceImpl: keyed("InterfaceImpl", 0, ref("Class", TableTypeDef), ref("Interface", typeDefOrRef...)),
	TableMemberRef:     plain("MemberRef", ref("Class", memberRefParent...), text("Name"), blob("Signature")),
	TableConstant:      keyed("Constant", 1, u16("Type"), ref("Parent", hasConstant...), blob("Value")),
	TableCustomAttribute: keyed("CustomAttribute", 0, ref("Parent", hasCustomAttribute...),
		ref("Type", customAttributeType...), blob("Value")),
	TableFieldMarshal:    keyed("FieldMarshal", 0, ref("Parent", hasFieldMarshal...), blob("NativeType")),
	TableDeclSecurity:    keyed("DeclSecurity", 1, u16("Action"), ref("Parent", hasDeclSecurity...), blob("PermissionSet")),
	TableClassLayout:     keyed("ClassLayout", 2, u16("PackingSize"), u32("ClassSize"), ref("Parent", TableTypeDef)),
	TableFieldLayout:     keyed("FieldLayout", 1, u32("Offset"), ref("Field", TableField)),
	TableStandAloneSig:   plain("StandAloneSig", blob("Signature")),
	TableEventMap:        keyed("EventMap", 0, ref("Parent", TableTypeDef), run("EventList", TableEvent)),
	TableEventPtr:        keyed("EventPtr", 0, ref("Event", TableEvent)),
	TableEvent:           plain("Event", u16("Flags"), text("Name"), ref("EventType", typeDefOrRef...)),
	TablePropertyMap:     keyed("PropertyMap", 0, ref("Parent", TableTypeDef), run("PropertyList", TableProperty)),
	TablePropertyPtr:     keyed("PropertyPtr", 0, ref("Property", TableProperty)),
	TableProperty:        plain("Property", u16("Flags"), text("Name"), blob("Type")),
	TableMethodSemantics: keyed("MethodSemantics", 2, u16("Semantics"), ref("Method", TableMethodDef), ref("Association", hasSemantics...)),
	TableMethodImpl: keyed("MethodImpl", 0, ref("Class", TableTypeDef), ref("MethodBody", methodDefOrRef...),
		ref("MethodDeclaration", methodDefOrRef...)),
	TableModuleRef: plain("ModuleRef", text("Name")),
	TableTypeSpec:  plain("TypeSpec", blob("Signature")),
	TableImplMap: keyed("ImplMap", 1, u16("MappingFlags"), ref("MemberForwarded", memberForwarded...),
		text("ImportName"), ref("ImportScope", TableModuleRef)),
	TableFieldRVA: keyed("FieldRVA", 1, u32("RVA"), ref("Field", TableField)),
	TableEncLog:   plain("EncLog", u32("Token"), u32("FuncCode")),
	TableEncMap:   plain("EncMap", u32("Token")),
	TableAssembly: plain("Assembly", u32("HashAlgId"), u16("Major"), u16("Minor"), u16("Build"), u16("Revision"),
		u32("Flags"), blob("PublicKey"), text("Name"), text("Culture")),
	TableAssemblyProcessor: plain("AssemblyProcessor", u32("Processor")),
	TableAssemblyOS:        plain("AssemblyOS", u32("Platform"), u32("Major"), u32("Minor")),
	TableAssemblyRef: plain("AssemblyRef", u16("Major"), u16("Minor"), u16("Build"), u16("Revision"), u32("Flags"),
		blob("PublicKeyOrToken"), text("Name"), text("Culture"), blob("HashValue")),
	TableAssemblyRefProcessor: plain("AssemblyRefProcessor", u32("Processor"), ref("AssemblyRef", TableAssemblyRef)),
	TableAssemblyRefOS:        plain("AssemblyRefOS", u32("Platform"), u32("Major"), u32("Minor"), ref("AssemblyRef", TableAssemblyRef)),
	TableFile:                 plain("File", u32("Flags"), text("Name"), blob("HashValue")),
	TableExportedType: plain("ExportedType", u32("Flags"), u32("TypeDefId"), text("Name"), text("Namespace"),
		ref("Implementation", implementation...)),
	TableManifestResource:       plain("ManifestResource", u32("Offset"), u32("Flags"), text("Name"), ref("Implementation", implementation...)),
	TableNestedClass:            keyed("NestedClass", 0, ref("NestedClass", TableTypeDef), ref("EnclosingClass", TableTypeDef)),
	TableGenericParam:           keyed("GenericParam", 2, u16("Number"), u16("Flags"), ref("Owner", typeOrMethodDef...), text("Name")),
	TableMethodSpec:             plain("MethodSpec", ref("Method", methodDefOrRef...), blob("Instantiation")),
	TableGenericParamConstraint: keyed("GenericParamConstraint", 0, ref("Owner", TableGenericParam), ref("Constraint", typeDefOrRef...)),
	TableDocument:               plain("Document", blob("Name"), guid("HashAlgorithm"), blob("Hash"), guid("Language")),
	TableMethodDebugInformation: plain("MethodDebugInformation", ref("Document", TableDocument), blob("SequencePoints")),
	TableLocalScope: keyed("LocalScope", 0, ref("Method", TableMethodDef), ref("ImportScope", TableImportScope),
		run("VariableList", TableLocalVariable), run("ConstantList", TableLocalConstant), u32("StartOffset"), u32("Length")),
	TableLocalVariable:          plain("LocalVariable", u16("Attributes"), u16("Index"), text("Name")),
	TableLocalConstant:          plain("LocalConstant", text("Name"), blob("Signature")),
	TableImportScope:            plain("ImportScope", ref("Parent", TableImportScope), blob("Imports")),
	TableStateMachineMethod:     keyed("StateMachineMethod", 0, ref("MoveNextMethod", TableMethodDef), ref("KickoffMethod", TableMethodDef)),
	TableCustomDebugInformation: keyed("CustomDebugInformation", 0, ref("Parent", hasCustomDebugInformation...), guid("Kind"), blob("Value")),
}
