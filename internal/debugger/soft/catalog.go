package soft

import (
	"strings"

	"corewalk/internal/cil"
	"corewalk/internal/cil/sym"
	"corewalk/internal/debugger"
	"corewalk/internal/debugger/sdb"
	"corewalk/internal/model"
	"corewalk/internal/vm/mono/names"
)

// catalog is an assembly's file on this machine, with its symbols. It tells at once where a breakpoint will lie, which the agent can
// tell only class by class, as they run.
type catalog struct {
	name    string
	mvid    string
	image   *cil.Image
	symbols sym.File // nil if there are none
	// byFile lists the methods with code in each source file, by base name in lower case.
	byFile map[string][]cil.Token
}

// openCatalog copies the files, since a rebuild may replace them while the program runs.
func openCatalog(path string) (*catalog, error) {
	data, err := debugger.ReadFile(path)
	if err != nil {
		return nil, err
	}
	image, err := cil.Open(data)
	if err != nil {
		return nil, err
	}
	mvid, err := image.MVID()
	if err != nil {
		return nil, err
	}
	c := &catalog{name: debugger.BaseName(path), mvid: strings.ToLower(mvid.String()), image: image}
	if symbols, _, err := sym.Find(image, sym.Beside(path), debugger.ReadFile); err == nil {
		c.symbols = symbols
	}
	return c, nil
}

func (c *catalog) points(method cil.Token) []sdb.Point {
	if c.symbols == nil {
		return nil
	}
	all, _ := c.symbols.Points(method) // a method with damaged symbols is one without lines
	var points []sdb.Point
	for _, p := range all {
		if !p.Hidden && p.Line > 0 {
			points = append(points, sdb.Point{Offset: p.Offset, File: p.File, Line: p.Line, Column: p.Column})
		}
	}
	return points
}

// nameLocals names those in scope, for a Mono that can't read the symbols: 6.8 may not know embedded ones.
func (c *catalog) nameLocals(method cil.Token, offset int, numbered []sdb.Variable) []sdb.Variable {
	scopes, err := c.symbols.Scopes(method)
	if err != nil {
		return numbered
	}
	var named []sdb.Variable
	for _, local := range scopes.At(max(offset, 0)) {
		if local.Slot >= 0 && local.Slot < len(numbered) {
			v := numbered[local.Slot]
			v.Name = local.Name
			named = append(named, v)
		}
	}
	return named
}

func (c *catalog) files() map[string][]cil.Token {
	if c.byFile == nil {
		c.byFile = map[string][]cil.Token{}
		for method := range c.image.Tokens(cil.TableMethodDef) {
			last := ""
			for _, point := range c.points(method) {
				if point.File == last {
					continue
				}
				last = point.File
				key := strings.ToLower(debugger.BaseName(last))
				if list := c.byFile[key]; len(list) == 0 || list[len(list)-1] != method {
					c.byFile[key] = append(list, method)
				}
			}
		}
	}
	return c.byFile
}

// eachMethod visits every method with the name of its class.
func (c *catalog) eachMethod(visit func(owner cil.TypePath, name string, method cil.Token)) {
	r := c.image.Reader()
	for class := range c.image.Tokens(cil.TableTypeDef) {
		owner := r.TypePath(class)
		for method := range r.Methods(class).All() {
			visit(owner, r.MethodDef(method).Name, method)
		}
	}
}

// candidates lists the methods that are worth showing to Location.sites.
func (c *catalog) candidates(l Location) []*candidate {
	var tokens []cil.Token
	if l.file != "" {
		tokens = c.files()[strings.ToLower(debugger.BaseName(l.file))]
	} else {
		c.eachMethod(func(owner cil.TypePath, name string, method cil.Token) {
			if l.names(owner, name) {
				tokens = append(tokens, method)
			}
		})
	}
	r := c.image.Reader()
	methods := make([]*candidate, len(tokens))
	for i, token := range tokens {
		body, _ := c.image.Body(token) // without one there is nowhere to stop
		methods[i] = &candidate{
			owner: r.TypePath(r.Owner(token)), name: r.MethodDef(token).Name, token: token, class: r.Owner(token),
			code:   sdb.Code{Size: len(body.Code), Points: c.points(token)},
			params: func() []string { return c.params(token) },
		}
	}
	return methods
}

func (c *catalog) params(method cil.Token) []string {
	name, _ := c.image.MethodName(method, cil.GenericArgs{}) // a damaged signature matches no list but the empty one
	types := make([]string, len(name.Params))
	for i, param := range name.Params {
		types[i] = param.Type
	}
	return types
}

// place describes a site as a frame that stood there would be described.
func (c *catalog) place(s site) model.Frame {
	method := names.Method{Class: names.Definition(c.image.Reader(), s.class), Name: s.name, Token: s.token}
	return frameAt(&method, c.image, c.name, s.point)
}

// typesNamed lists the full names of the types that a dotted name may mean.
func (c *catalog) typesNamed(name string) []string {
	var found []string
	r, wanted := c.image.Reader(), splitNames(name)
	for class := range c.image.Tokens(cil.TableTypeDef) {
		if len(wanted) > 0 && r.TypeDef(class).Name == wanted[len(wanted)-1] {
			if path := r.TypePath(class); endsWith(ownerNames(path), wanted) {
				found = append(found, path.String())
			}
		}
	}
	return found
}

// locations lists the names of methods and source files, for completion. Some come more than once.
func (c *catalog) locations() (found []string) {
	c.eachMethod(func(owner cil.TypePath, name string, method cil.Token) {
		if path := ownerNames(owner); len(path) > 0 && !strings.Contains(owner.String()+name, "<") {
			found = append(found, path[len(path)-1]+"."+name, strings.Join(path, ".")+"."+name)
			if !strings.HasPrefix(name, ".") {
				found = append(found, name)
			}
		}
		if points := c.points(method); len(points) > 0 {
			found = append(found, debugger.BaseName(points[0].File)+":")
		}
	})
	return found
}
