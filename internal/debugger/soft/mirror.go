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
	"corewalk/internal/memo"
	"corewalk/internal/model"
	"corewalk/internal/vm/mono/names"
)

// maxTypeDepth bounds a chain of base classes or type arguments.
const maxTypeDepth = 200

var errEndlessType = errors.New("the debugger agent describes a type that holds itself")

// mirror is what has been learned of the program's assemblies, types and methods.
type mirror struct {
	conn *sdb.Conn
	// frameworkRoot is the folder of Mono's own libraries, as in /usr/lib/mono/.
	frameworkRoot string
	catalogs      map[string]*catalog // by MVID
	// depth counts the types that are being named for each other's sake.
	depth int

	// These ask the agent only once, since their answers don't change.
	assemblyInfo func(sdb.AssemblyID) (*assembly, error)
	typeInfo     func(sdb.TypeID) (sdb.Type, error)
	typeName     func(sdb.TypeID) (*names.Type, error)
	fieldsOf     func(sdb.TypeID) ([]sdb.Field, error)
	constantsOf  func(sdb.TypeID) ([]model.Constant, error)
	sourceFiles  func(sdb.TypeID) ([]string, error)
	methodsOf    func(sdb.TypeID) ([]sdb.MethodID, error)
	methodName   func(sdb.MethodID) (string, error)
	methodInfo   func(sdb.MethodID) (*method, error)
	codeOf       func(sdb.MethodID) (sdb.Code, error)
	handlersOf   func(sdb.MethodID) ([]sdb.Handler, error)
	paramsOf     func(sdb.MethodID) ([]sdb.Variable, error)
	localsOf     func(sdb.MethodID) ([]sdb.Variable, error)
}

func newMirror(conn *sdb.Conn) *mirror {
	m := &mirror{
		conn: conn, catalogs: map[string]*catalog{},
		typeInfo: memo.Func(conn.Type), fieldsOf: memo.Func(conn.Fields), methodsOf: memo.Func(conn.Methods),
		methodName: memo.Func(conn.MethodName), paramsOf: memo.Func(conn.Params), localsOf: memo.Func(conn.Locals),
		codeOf: memo.Func(conn.Code), handlersOf: memo.Func(conn.Handlers), sourceFiles: memo.Func(conn.SourceFiles),
	}
	m.assemblyInfo, m.methodInfo = memo.Func(m.readAssembly), memo.Func(m.readMethod)
	m.typeName, m.constantsOf = memo.Func(m.readTypeName), memo.Func(m.readEnum)
	return m
}

// askEach returns the answer for each item, or the first failure.
func askEach[K, V any](items []K, ask func(K) (V, error)) (answers []V, err error) {
	answers = make([]V, len(items))
	for i, item := range items {
		if answers[i], err = ask(item); err != nil {
			return nil, err
		}
	}
	return answers, nil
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
	t, err := m.typeInfo(id)
	if err == nil && t.Definition != 0 {
		id = t.Definition
		t, err = m.typeInfo(id)
	}
	return id, t, err
}

func (m *mirror) readTypeName(id sdb.TypeID) (name *names.Type, _ error) {
	m.depth++
	defer func() { m.depth-- }()
	_, definition, err := m.definition(id)
	if err != nil {
		return nil, err
	}
	switch t, _ := m.typeInfo(id); { // definition has read it
	case m.depth > maxTypeDepth:
		err = errEndlessType
	case t.Element != 0:
		name = &names.Type{Shape: names.Array, Rank: t.Rank}
		if t.Pointer {
			name.Shape = names.Pointer
		}
		name.Elem, err = m.typeName(t.Element)
	case definition.Token.IsNull():
		name = names.Param(definition.FullName)
	default:
		name = &names.Type{Path: typePath(definition)}
		name.Args, err = askEach(t.Args, m.typeName)
	}
	return name, err
}

// lineage lists a class and its bases, the most derived first.
func (m *mirror) lineage(id sdb.TypeID) ([]sdb.TypeID, error) {
	var chain []sdb.TypeID
	for id != 0 {
		t, err := m.typeInfo(id)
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
	name, nameErr := m.methodName(id)
	owner, ownerErr := m.conn.DeclaringType(id)
	info, infoErr := m.conn.Method(id)
	code, codeErr := m.codeOf(id)
	if err := cmp.Or(nameErr, ownerErr, infoErr, codeErr); err != nil {
		return nil, err
	}
	ownerInfo, ownerErr := m.typeInfo(owner)
	class, classErr := m.typeName(owner)
	args, argsErr := askEach(info.Args, m.typeName)
	if err := cmp.Or(ownerErr, classErr, argsErr); err != nil {
		return nil, err
	}
	assembly, err := m.assemblyInfo(ownerInfo.Assembly)
	if err != nil {
		return nil, err
	}
	found := &method{
		Method: names.Method{Class: class, Name: name, Args: args, Token: info.Token},
		id:     id, owner: owner, assembly: assembly, static: info.Flags&cil.MethodStatic != 0, code: code, steppable: len(code.Points) > 0,
	}
	if c := found.assembly.catalog; c == nil || found.Token.IsNull() {
		found.Params, err = m.paramTypes(id)
	} else if !found.steppable {
		found.code.Points = c.points(found.Token)
	}
	return found, err
}

func (m *mirror) paramTypes(id sdb.MethodID) ([]*names.Type, error) {
	params, err := m.paramsOf(id)
	if err != nil {
		return nil, err
	}
	return askEach(params, func(param sdb.Variable) (*names.Type, error) { return m.typeName(param.Type) })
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
		Kind: model.FrameJIT, FoundBy: model.FoundByRuntime, Origin: model.OriginApplication, Module: module,
		Class: method.Class.String(), Function: method.Name, Signature: method.CSharp(image),
		File: point.File, Line: point.Line, Column: point.Column,
	}
	if point.Offset >= 0 {
		frame.Offset = &point.Offset
	}
	csharp.Classify(&frame)
	return frame
}
