package meta

import (
	"cmp"
	"fmt"
	"slices"

	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/classfile"
	"corewalk/internal/vm/hotspot/vmstructs"
)

// Definitions reads classes whole, as their class files had them.
type Definitions struct {
	meta   *Metadata
	layout definitionLayout
}

type definitionLayout struct {
	Access      mem.Offset      `vm:"Klass::_access_flags|InstanceKlass::_access_flags"`
	Interfaces  mem.Offset      `vm:"InstanceKlass::_local_interfaces"`
	MethodOrder mem.Offset      `vm:"InstanceKlass::_method_ordering"`
	Annotations mem.Offset      `vm:"InstanceKlass::_annotations"`
	Inner       mem.Offset      `vm:"InstanceKlass::_inner_classes"`
	DebugText   mem.Offset      `vm:"InstanceKlass::_source_debug_extension"`
	NestHost    vmstructs.Field `vm:"InstanceKlass::_nest_host_index,optional"`

	// These moved from the class to its pool in JDK 15.
	Minor     mem.Offset `vm:"ConstantPool::_minor_version|InstanceKlass::_minor_version"`
	Major     mem.Offset `vm:"ConstantPool::_major_version|InstanceKlass::_major_version"`
	Signature mem.Offset `vm:"ConstantPool::_generic_signature_index|InstanceKlass::_generic_signature_index"`

	ReferenceMap     mem.Offset      `vm:"ConstantPoolCache::_reference_map|ConstantPool::_reference_map"`
	Operands         vmstructs.Field `vm:"ConstantPool::_operands,optional"`
	Bootstraps       vmstructs.Field `vm:"ConstantPool::_bsm_entries,optional"`
	BootstrapEntries mem.Offset      `vm:"BSMAttributeEntries::_bootstrap_methods,optional"`

	MaxStack  mem.Offset `vm:"ConstMethod::_max_stack"`
	StackMaps mem.Offset `vm:"ConstMethod::_stackmap_data"`
}

// The flags that a class file can give. The VM keeps its own in the other bits.
const (
	classFlags, fieldFlags, methodFlags classfile.Access = 0x7631, 0x50df, 0x1dff
)

// Definition is a loaded class.
type Definition struct {
	*classfile.File
	// Rewritten says that the bytecode is in the VM's own form, as it is once a class is linked.
	Rewritten bool
}

// Definitions returns the reader of whole classes.
func (m *Metadata) Definitions() (*Definitions, error) {
	d := &Definitions{meta: m}
	return d, cmp.Or(vmstructs.Bind(m.tables, &d.layout), m.bodyErr, m.fieldErr)
}

// Read reads an instance class.
func (d *Definitions) Read(class *Class) (Definition, error) {
	m, l, r := d.meta, &d.layout, d.meta.memory.Reader()
	holder := class.Addr
	if m.tables.Has("ConstantPool::_major_version") {
		holder = class.pool
	}
	pool := d.readPool(r, class.pool)
	file := &classfile.File{
		Minor: r.U16(holder.Add(l.Minor)), Major: r.U16(holder.Add(l.Major)), Pool: pool,
		Access: classfile.Access(m.method.AccessFlags.Int(r, class.Addr.Add(l.Access))) & classFlags,
		This:   pool.Class(d.internalName(r, class.Addr)),
	}
	if class.Super != 0 {
		file.Super = pool.Class(d.internalName(r, class.Super))
	}
	for _, implemented := range d.pointers(r, r.Ptr(class.Addr.Add(l.Interfaces))) {
		file.Interfaces = append(file.Interfaces, pool.Class(d.internalName(r, implemented)))
	}
	annotations := d.readAnnotations(r, r.Ptr(class.Addr.Add(l.Annotations)))
	file.Fields, file.Methods = d.readFields(r, class, annotations), d.readMethods(r, class)

	var list attributes
	list.addIndex("SourceFile", m.sourceFileIndex(r, class))
	list.addIndex("Signature", classfile.Index(r.U16(holder.Add(l.Signature))))
	if text := r.Ptr(class.Addr.Add(l.DebugText)); text != 0 {
		list.add("SourceDebugExtension", []byte(r.CString(text, maxArrayLength)))
	}
	list.addAnnotations(d.bytes(r, annotations.class), d.bytes(r, annotations.classTypes))
	list.add("BootstrapMethods", d.bootstrapMethods(r, class.pool))
	file.Attributes = slices.Concat(list, d.readRelatives(r, class, file))
	return Definition{file, r.Ptr(class.pool.Add(m.body.Cache)) != 0}, r.Err()
}

// attributes leaves out those that are empty.
type attributes []classfile.Attribute

func (a *attributes) add(name string, data []byte) {
	if len(data) > 0 {
		*a = append(*a, classfile.Attribute{Name: name, Data: data})
	}
}

func (a *attributes) addIndex(name string, index classfile.Index) {
	if index != 0 {
		a.add(name, classfile.Shorts(index))
	}
}

func (a *attributes) addTable(name string, columns int, values []uint16) {
	if len(values) > 0 {
		a.add(name, classfile.Table(columns, values))
	}
}

func (a *attributes) addAnnotations(plain, ofTypes []byte) {
	a.add("RuntimeVisibleAnnotations", plain)
	a.add("RuntimeVisibleTypeAnnotations", ofTypes)
}

// classAnnotations are the addresses of the annotations of a class and of each of its fields.
type classAnnotations struct {
	class, classTypes  mem.Addr
	fields, fieldTypes []mem.Addr
}

// readAnnotations reads an Annotations, which is four pointers in every release.
func (d *Definitions) readAnnotations(r *mem.Reader, addr mem.Addr) classAnnotations {
	if addr == 0 {
		return classAnnotations{}
	}
	word := func(n mem.Offset) mem.Addr { return r.Ptr(addr.Add(n * d.meta.memory.WordSize)) }
	return classAnnotations{class: word(0), fields: d.pointers(r, word(1)), classTypes: word(2), fieldTypes: d.pointers(r, word(3))}
}

func (d *Definitions) readFields(r *mem.Reader, class *Class, annotations classAnnotations) (members []classfile.Member) {
	for i, field := range d.meta.declaredFields(r, class) {
		if field.Injected {
			continue
		}
		ofField := func(all []mem.Addr) []byte {
			if i >= len(all) {
				return nil
			}
			return d.bytes(r, all[i])
		}
		var list attributes
		list.addIndex("Signature", field.declared.signature)
		list.addAnnotations(ofField(annotations.fields), ofField(annotations.fieldTypes))
		members = append(members, classfile.Member{
			Access: field.declared.access & fieldFlags, Name: field.declared.name, Descriptor: field.declared.descriptor,
			Value: field.declared.value, Attributes: list,
		})
	}
	return members
}

func (d *Definitions) readMethods(r *mem.Reader, class *Class) (members []classfile.Member) {
	// The VM adds these to a class, to throw an error or reach a default method. No release exports the flag.
	const overpass = 1 << 6
	var methods []*Method
	array := r.Ptr(class.Addr.Add(d.meta.body.ClassMethods))
	for _, addr := range d.pointers(r, array) {
		method, err := d.meta.Method(addr)
		r.Fail(err)
		if err != nil {
			return nil
		}
		methods = append(methods, method)
	}
	for _, method := range d.inDeclaredOrder(r, class, array, methods) {
		if method.flags&overpass == 0 {
			members = append(members, d.readMethod(r, method))
		}
	}
	return members
}

// inDeclaredOrder undoes the VM's sorting of methods. It records their order only for an agent or an archive.
// Otherwise that of their allocation, which began after the array's, is as a rule the same.
func (d *Definitions) inDeclaredOrder(r *mem.Reader, class *Class, array mem.Addr, methods []*Method) []*Method {
	rank := map[*Method]mem.Addr{}
	order := r.Ptr(class.Addr.Add(d.layout.MethodOrder))
	recorded := order != 0 && d.meta.arrayLength(r, order) == len(methods)
	for i, method := range methods {
		rank[method] = method.body.Start - array
		if recorded {
			rank[method] = mem.Addr(r.U32(order.Add(4 + 4*mem.Offset(i))))
		}
	}
	slices.SortStableFunc(methods, func(a, b *Method) int { return cmp.Compare(rank[a], rank[b]) })
	return methods
}

func (d *Definitions) readMethod(r *mem.Reader, method *Method) classfile.Member {
	m, body := d.meta, method.body.Start
	tables := m.readBodyTables(r, method)
	annotations := func(kind annotationKind) []byte {
		if tables.annotations[kind] == 0 {
			return nil
		}
		return d.bytes(r, r.Ptr(tables.annotations[kind]))
	}
	var list attributes
	list.addTable("Exceptions", 1, tables.throws)
	if method.flags&m.body.HasParameters != 0 {
		list.add("MethodParameters", classfile.Table(parameterColumns, tables.parameters)[1:]) // its count is one byte
	}
	if tables.signature != 0 {
		list.addIndex("Signature", classfile.Index(r.U16(tables.signature)))
	}
	list.addAnnotations(annotations(methodAnnotations), annotations(typeAnnotations))
	list.add("RuntimeVisibleParameterAnnotations", annotations(parameterAnnotations))
	list.add("AnnotationDefault", annotations(defaultAnnotations))
	member := classfile.Member{
		Access: classfile.Access(m.method.AccessFlags.Int(r, method.Addr.Add(m.method.Access))) & methodFlags,
		Name:   classfile.Index(r.U16(body.Add(m.method.Name))), Descriptor: classfile.Index(r.U16(body.Add(m.method.Descriptor))),
		Attributes: list,
	}
	if method.Code.Size() > 0 {
		member.Code = d.readCode(r, method, tables)
	}
	return member
}

func (d *Definitions) readCode(r *mem.Reader, method *Method, tables bodyTables) *classfile.Code {
	m, body := d.meta, method.body.Start
	code := &classfile.Code{
		MaxStack: r.U16(body.Add(d.layout.MaxStack)), MaxLocals: r.U16(body.Add(m.body.MaxLocals)), Bytes: m.readCode(r, method), Handlers: tables.handlers,
	}
	for _, entry := range method.lines {
		code.Lines = append(code.Lines, classfile.Line{Start: uint16(entry.bci), Number: uint16(entry.line)})
	}
	var variables, generic []uint16
	for row := range slices.Chunk(tables.variables, variableColumns) {
		start, length, name, descriptor, signature, slot := row[0], row[1], row[2], row[3], row[4], row[5]
		variables = append(variables, start, length, name, descriptor, slot)
		if signature != 0 {
			generic = append(generic, start, length, name, signature, slot)
		}
	}
	var list attributes
	list.addTable("LocalVariableTable", 5, variables)
	list.addTable("LocalVariableTypeTable", 5, generic)
	list.add("StackMapTable", d.bytes(r, r.Ptr(body.Add(d.layout.StackMaps))))
	code.Attributes = list
	return code
}

// internalName returns a class's name as a class file spells it.
func (d *Definitions) internalName(r *mem.Reader, class mem.Addr) string {
	return d.meta.rawSymbol(r, r.Ptr(class.Add(d.meta.class.Name)))
}

// length returns that of an Array<T>, which may be null, whose elements have that size.
func (d *Definitions) length(r *mem.Reader, array mem.Addr, size mem.Offset) int {
	if array == 0 {
		return 0
	}
	length := d.meta.arrayLength(r, array)
	if size > 1 && length > 1<<20 {
		r.Fail(fmt.Errorf("the array at %v is longer than a class file allows", array))
		return 0
	}
	return length
}

func (d *Definitions) bytes(r *mem.Reader, array mem.Addr) []byte {
	return slices.Clone(r.Bytes(array.Add(d.meta.array.Bytes), d.length(r, array, 1)))
}

func (d *Definitions) shorts(r *mem.Reader, array mem.Addr) []uint16 {
	return r.Units(array.Add(d.meta.array.Shorts), true, d.length(r, array, 2))
}

func (d *Definitions) pointers(r *mem.Reader, array mem.Addr) (all []mem.Addr) {
	word := d.meta.memory.WordSize
	data := r.Bytes(array.Add(d.meta.array.Pointers), d.length(r, array, word)*int(word))
	for c := mem.NewCursor(data, d.meta.memory.Order); c.Left() > 0; {
		all = append(all, mem.Addr(c.Word(word)))
	}
	return all
}
