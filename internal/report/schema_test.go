package report_test

import (
	"encoding/json"
	"flag"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite docs/schema.json")

// TestSchemaIsCurrent makes the schema from this package's source, comments included.
// Every struct that embeds Header is an answer.
func TestSchemaIsCurrent(t *testing.T) {
	const path = "../../docs/schema.json"
	want, err := json.MarshalIndent(readSource(t).document(), "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	want = append(want, '\n')
	if *update {
		if err := os.WriteFile(path, want, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, _ := os.ReadFile(path)
	if diff := cmp.Diff(string(got), string(want)); diff != "" {
		t.Errorf("docs/schema.json is stale: run `make schema`\n%s", diff)
	}
}

type schema struct {
	Dialect     string             `json:"$schema,omitempty"`
	Ref         string             `json:"$ref,omitempty"`
	Description string             `json:"description,omitempty"`
	Type        string             `json:"type,omitempty"`
	Pattern     string             `json:"pattern,omitempty"`
	Enum        []string           `json:"enum,omitempty"`
	Items       *schema            `json:"items,omitempty"`
	Required    []string           `json:"required,omitempty"`
	Properties  map[string]*schema `json:"properties,omitempty"`
	Values      *schema            `json:"additionalProperties,omitempty"`
	AnyOf       []*schema          `json:"anyOf,omitempty"`
	Defs        map[string]*schema `json:"$defs,omitempty"`
}

type source struct {
	t      *testing.T
	types  map[string]*ast.TypeSpec
	values map[string][]string // the constants of each string type
	defs   map[string]*schema
}

func readSource(t *testing.T) *source {
	t.Helper()
	s := &source{t, map[string]*ast.TypeSpec{}, map[string][]string{}, map[string]*schema{}}
	names, _ := filepath.Glob("*.go")
	vocabulary, _ := filepath.Glob("../model/*.go")
	targetKinds, _ := filepath.Glob("../source/*/kind.go")
	names = slices.Concat(vocabulary, targetKinds, names) // of two types with one name, this package's counts
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments)
		if err != nil {
			t.Fatal(err)
		}
		for _, decl := range file.Decls {
			if decl, ok := decl.(*ast.GenDecl); ok {
				s.declare(decl)
			}
		}
	}
	return s
}

func nameOf(expr ast.Expr) string {
	if ident, ok := expr.(*ast.Ident); ok {
		return ident.Name
	}
	if selector, ok := expr.(*ast.SelectorExpr); ok {
		return selector.Sel.Name
	}
	return ""
}

func (s *source) declare(decl *ast.GenDecl) {
	for _, spec := range decl.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			if s.types[spec.Name.Name] = spec; spec.Doc == nil {
				spec.Doc = decl.Doc
			}
		case *ast.ValueSpec:
			for _, value := range spec.Values {
				if literal, ok := value.(*ast.BasicLit); ok && literal.Kind == token.STRING {
					text, _ := strconv.Unquote(literal.Value)
					s.values[nameOf(spec.Type)] = append(s.values[nameOf(spec.Type)], text)
				}
			}
		}
	}
}

func (s *source) document() *schema {
	root := &schema{Dialect: "https://json-schema.org/draft/2020-12/schema", Defs: s.defs,
		Description: "What corewalk prints with --format json. `make schema` writes this file from internal/report. " +
			"A description names a key as its Go field is spelled: RuntimeState is runtime_state."}
	isHeader := func(field *ast.Field) bool { return field.Names == nil && nameOf(field.Type) == "Header" }
	for _, name := range slices.Sorted(maps.Keys(s.types)) {
		if fields, ok := s.types[name].Type.(*ast.StructType); ok && slices.ContainsFunc(fields.Fields.List, isHeader) {
			root.AnyOf = append(root.AnyOf, s.named(name))
		}
	}
	return root
}

func (s *source) named(name string) *schema {
	spec := s.types[name]
	switch {
	case name == "string":
		return &schema{Type: "string"}
	case name == "bool":
		return &schema{Type: "boolean"}
	case name == "float64":
		return &schema{Type: "number"}
	case spec == nil && strings.HasPrefix(strings.TrimPrefix(name, "u"), "int"):
		return &schema{Type: "integer"}
	case spec == nil:
		s.t.Fatalf("no rule for the type %s", name)
	case s.defs[name] == nil:
		def := &schema{Type: "string"}
		s.defs[name] = def // first, since a type may hold itself
		if name == "Addr" {
			def.Pattern = "^0x(0|[1-9a-f][0-9a-f]*)$"
		} else {
			*def = *s.of(spec.Type)
		}
		if def.Description = prose(spec.Doc); name != "Fix" { // its constants are only the common ones
			def.Enum = s.values[name]
		}
	}
	return &schema{Ref: "#/$defs/" + name}
}

func (s *source) of(expr ast.Expr) *schema {
	switch expr := expr.(type) {
	case *ast.Ident:
		return s.named(expr.Name)
	case *ast.SelectorExpr:
		if nameOf(expr.X) == "model" {
			return s.named(expr.Sel.Name)
		}
		if expr.Sel.Name == "Time" {
			return &schema{Type: "string", Pattern: `^\d{4}-\d\d-\d\dT`} // RFC 3339
		}
	case *ast.StarExpr:
		return s.of(expr.X)
	case *ast.ArrayType:
		return &schema{Type: "array", Items: s.of(expr.Elt)}
	case *ast.MapType:
		return &schema{Type: "object", Values: s.of(expr.Value)}
	case *ast.StructType:
		object := &schema{Type: "object", Properties: map[string]*schema{}}
		for _, field := range expr.Fields.List {
			s.addField(object, field)
		}
		return object
	}
	s.t.Fatalf("no rule for the type %#v", expr)
	return nil
}

func (s *source) addField(object *schema, field *ast.Field) {
	if field.Tag == nil && field.Names == nil {
		name := field.Type
		if pointer, ok := name.(*ast.StarExpr); ok {
			name = pointer.X
		}
		embedded := s.of(s.types[nameOf(name)].Type)
		maps.Copy(object.Properties, embedded.Properties)
		object.Required = append(object.Required, embedded.Required...)
		return
	}
	if field.Tag == nil {
		if field.Names[0].IsExported() {
			s.t.Errorf("the field %s has no json tag", field.Names[0])
		}
		return
	}
	key, options, _ := strings.Cut(reflect.StructTag(strings.Trim(field.Tag.Value, "`")).Get("json"), ",")
	if key == "-" {
		return
	}
	object.Properties[key] = s.of(field.Type)
	object.Properties[key].Description = prose(field.Doc)
	if !strings.Contains(options, "omit") {
		object.Required = append(object.Required, key)
	}
}

func prose(comment *ast.CommentGroup) string {
	return strings.Join(strings.Fields(comment.Text()), " ")
}
