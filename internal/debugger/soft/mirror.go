package soft

import (
	"cmp"
	"errors"
	"path"
	"strings"

	"corewalk/internal/cil"
	"corewalk/internal/debugger"
	"corewalk/internal/debugger/sdb"
	"corewalk/internal/lang/csharp"
	"corewalk/internal/model"
	"corewalk/internal/vm/mono/names"
)

// maxTypeDepth bounds a chain of base classes or type arguments.
const maxTypeDepth = 200

var errEndlessType = errors.New("the debugger agent describes a type that holds itself")

// memo remembers the answers to a question that doesn't change.
type memo[K comparable, V any] struct {
	ask     func(K) (V, error)
	answers map[K]V
}

func remember[K comparable, V any](ask func(K) (V, error)) memo[K, V] {
	return memo[K, V]{ask, map[K]V{}}
}

func (m memo[K, V]) get(key K) (V, error) {
	if answer, known := m.answers[key]; known {
		return answer, nil
	}
	answer, err := m.ask(key)
	if err == nil {
		m.answers[key] = answer
	}
	return answer, err
}

// mirror is what has been learned of the program's assemblies, types and methods.
type mirror struct {
	conn *sdb.Conn
	// frameworkRoot is the folder of Mono's own libraries, as in /usr/lib/mono/.
	frameworkRoot string
	catalogs      map[string]*catalog // by MVID

	assemblies  memo[sdb.AssemblyID, *assembly]
	types       memo[sdb.TypeID, sdb.Type]
	fields      memo[sdb.TypeID, []sdb.Field]
	sourceFiles memo[sdb.TypeID, []string]
	methodLists memo[sdb.TypeID, []sdb.MethodID]
	methodNames memo[sdb.MethodID, string]
	methods     memo[sdb.MethodID, *method]
	codes       memo[sdb.MethodID, sdb.Code]
	handlers    memo[sdb.MethodID, []sdb.Handler]
	params      memo[sdb.MethodID, []sdb.Variable]
	locals      memo[sdb.MethodID, []sdb.Variable]
	enums       memo[sdb.TypeID, []model.Constant]
	typeNames   map[sdb.TypeID]*names.Type
}

func newMirror(conn *sdb.Conn) *mirror {
	m := &mirror{
		conn: conn, catalogs: map[string]*catalog{}, typeNames: map[sdb.TypeID]*names.Type{},
		types: remember(conn.Type), fields: remember(conn.Fields), methodLists: remember(conn.Methods),
		methodNames: remember(conn.MethodName), params: remember(conn.Params), locals: remember(conn.Locals),
		codes: remember(conn.Code), handlers: remember(conn.Handlers), sourceFiles: remember(conn.SourceFiles),
	}
	m.assemblies, m.methods, m.enums = remember(m.readAssembly), remember(m.readMethod), remember(m.readEnum)
	return m
}

// assembly is one that the program has loaded into some AppDomain.
type assembly struct {
	id   sdb.AssemblyID
	path string
	mvid string
	// catalog is nil if this machine lacks the very file.
	catalog *catalog
}

func (a *assembly) isCorlib() bool { return debugger.BaseName(a.path) == "mscorlib.dll" }

func (m *mirror) readAssembly(id sdb.AssemblyID) (*assembly, error) {
	file, err := m.conn.AssemblyPath(id)
	if err != nil {
		return nil, err
	}
	mvid, err := m.conn.AssemblyMVID(id)
	if err != nil {
		return nil, err
	}
	a := &assembly{id: id, path: strings.ReplaceAll(file, `\`, "/"), mvid: strings.ToLower(mvid)}
	if root := path.Dir(path.Dir(a.path)); a.isCorlib() && path.Base(root) == "mono" {
		m.frameworkRoot = root + "/"
	}
	if m.catalogs[a.mvid] == nil {
		if c, err := openCatalog(file); err == nil && c.mvid == a.mvid {
			m.catalogs[a.mvid] = c
		}
	}
	a.catalog = m.catalogs[a.mvid]
	return a, nil
}

// inFramework reports whether an assembly is one of Mono's own libraries.
func (m *mirror) inFramework(a *assembly) bool {
	return a.isCorlib() || m.frameworkRoot != "" && strings.HasPrefix(a.path, m.frameworkRoot) && strings.HasSuffix(a.path, ".dll")
}

// typePath takes a definition's name apart.
func typePath(t sdb.Type) cil.TypePath {
	name := t.FullName
	if t.Namespace != "" || !strings.Contains(name, "+") {
		return cil.TypePath{Namespace: t.Namespace, Names: []string{unescape(strings.TrimPrefix(name, t.Namespace+"."))}}
	}
	// A nested type has no namespace of its own.
	levels := strings.Split(strings.ReplaceAll(name, `\+`, "\x00"), "+")
	dot := strings.LastIndexByte(levels[0], '.')
	p := cil.TypePath{Namespace: levels[0][:max(dot, 0)]}
	levels[0] = levels[0][dot+1:]
	for _, level := range levels {
		p.Names = append(p.Names, unescape(strings.ReplaceAll(level, "\x00", "+")))
	}
	return p
}

func unescape(name string) string { return strings.ReplaceAll(name, `\`, "") }

// definition returns the generic type of which id is an instance, or else that type itself.
func (m *mirror) definition(id sdb.TypeID) (sdb.TypeID, sdb.Type, error) {
	t, err := m.types.get(id)
	if err == nil && t.Definition != 0 {
		id = t.Definition
		t, err = m.types.get(id)
	}
	return id, t, err
}

func (m *mirror) typeName(id sdb.TypeID) (*names.Type, error) { return m.typeNameAt(id, 0) }

func (m *mirror) typeNameAt(id sdb.TypeID, depth int) (*names.Type, error) {
	if name, known := m.typeNames[id]; known {
		return name, nil
	}
	t, err := m.types.get(id)
	if err != nil {
		return nil, err
	}
	if depth == maxTypeDepth {
		return nil, errEndlessType
	}
	name := &names.Type{Shape: names.Array, Rank: t.Rank}
	if t.Element != 0 {
		if t.Pointer {
			name.Shape = names.Pointer
		}
		name.Elem, err = m.typeNameAt(t.Element, depth+1)
	} else {
		name, err = m.namedType(id, t, depth)
	}
	if err == nil {
		m.typeNames[id] = name
	}
	return name, err
}

func (m *mirror) namedType(id sdb.TypeID, t sdb.Type, depth int) (*names.Type, error) {
	_, definition, err := m.definition(id)
	if err != nil {
		return nil, err
	}
	if definition.Token.IsNull() {
		return names.Param(definition.FullName), nil
	}
	name := &names.Type{Path: typePath(definition)}
	name.Args, err = m.typeNameList(t.Args, depth+1)
	return name, err
}

func (m *mirror) typeNameList(ids []sdb.TypeID, depth int) (list []*names.Type, err error) {
	list = make([]*names.Type, len(ids))
	for i, id := range ids {
		if list[i], err = m.typeNameAt(id, depth); err != nil {
			return nil, err
		}
	}
	return list, nil
}

// lineage lists a class and its bases, the most derived first.
func (m *mirror) lineage(id sdb.TypeID) ([]sdb.TypeID, error) {
	var chain []sdb.TypeID
	for id != 0 {
		t, err := m.types.get(id)
		if err != nil {
			return nil, err
		}
		if len(chain) == maxTypeDepth {
			return nil, errEndlessType
		}
		chain, id = append(chain, id), t.Base
	}
	return chain, nil
}

// method is one that has run, or holds a breakpoint.
type method struct {
	names.Method
	id       sdb.MethodID
	owner    sdb.TypeID
	assembly *assembly
	static   bool
	code     sdb.Code
	// steppable says that Mono has its lines too, and not only the catalog.
	steppable bool
}

func (m *mirror) readMethod(id sdb.MethodID) (*method, error) {
	name, nameErr := m.methodNames.get(id)
	owner, ownerErr := m.conn.DeclaringType(id)
	info, infoErr := m.conn.Method(id)
	code, codeErr := m.codes.get(id)
	if err := cmp.Or(nameErr, ownerErr, infoErr, codeErr); err != nil {
		return nil, err
	}
	found := &method{id: id, owner: owner, static: info.Flags&cil.MethodStatic != 0, code: code, steppable: len(code.Points) > 0}
	found.Name, found.Token = name, info.Token
	class, classErr := m.typeName(owner)
	args, argsErr := m.typeNameList(info.Args, 0)
	if err := cmp.Or(classErr, argsErr); err != nil {
		return nil, err
	}
	found.Class, found.Args = class, args
	var err error
	if found.assembly, err = m.assemblies.get(m.types.answers[owner].Assembly); err != nil {
		return nil, err
	}
	if c := found.assembly.catalog; c == nil || found.Token.IsNull() {
		found.Params, err = m.paramTypes(id)
	} else if !found.steppable {
		found.code.Points = c.points(found.Token)
	}
	return found, err
}

func (m *mirror) paramTypes(id sdb.MethodID) ([]*names.Type, error) {
	params, err := m.params.get(id)
	if err != nil {
		return nil, err
	}
	ids := make([]sdb.TypeID, len(params))
	for i, param := range params {
		ids[i] = param.Type
	}
	return m.typeNameList(ids, 0)
}

// pointAt returns the source position of an IL offset. Code before the first line belongs to that line.
func (m *method) pointAt(offset int) sdb.Point {
	var found sdb.Point
	for i, point := range m.code.Points {
		if point.Offset <= offset || i == 0 {
			found = point
		}
	}
	found.Offset = offset
	return found
}

func (m *method) frame(point sdb.Point) model.Frame {
	var image *cil.Image
	if m.assembly.catalog != nil {
		image = m.assembly.catalog.image
	}
	return frameAt(&m.Method, image, debugger.BaseName(m.assembly.path), point)
}

func frameAt(method *names.Method, image *cil.Image, module string, point sdb.Point) model.Frame {
	frame := model.Frame{
		Kind: model.FrameJIT, FoundBy: model.FoundByRuntime, Module: module,
		Class: method.Class.String(), Function: method.Name, Signature: method.CSharp(image),
		File: point.File, Line: point.Line, Column: point.Column,
	}
	if point.Offset >= 0 {
		frame.Offset = &point.Offset
	}
	frame.Origin = model.OriginApplication
	csharp.Classify(&frame)
	return frame
}
