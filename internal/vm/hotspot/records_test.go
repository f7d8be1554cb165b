package hotspot

import (
	"testing"

	"corewalk/internal/mem"
	"corewalk/internal/process"
	"corewalk/internal/process/core"
	"corewalk/internal/testbed"
	"corewalk/internal/vm/hotspot/bytecode"
	"corewalk/internal/vm/hotspot/code"
	"corewalk/internal/vm/hotspot/meta"
)

// TestFlowAgreesWithCompilers holds the analysis of bytecode to what the VM's compilers recorded, at
// every site of every method that a JVM runs as it starts.
func TestFlowAgreesWithCompilers(t *testing.T) {
	testbed.EveryJDK(t, func(t *testing.T, jdk *testbed.Runtime) {
		if jdk.Major != 8 && jdk.Major != 25 && !testbed.Thorough() {
			return
		}
		scenario := testbed.Scenario{Dir: "java/hello", NoThreadDump: true, Flags: []string{"-Xcomp", "-XX:TieredStopAtLevel=1"}}
		p, err := core.Open(jdk.Idle(t, scenario).Path, process.Options{})
		if err != nil {
			t.Fatal(err)
		}
		defer p.Close()
		runtime, err := Open(p)
		if err != nil {
			t.Fatal(err)
		}
		j := runtime.(*jvm)
		metadata := j.metaLayout.Open()
		c := &crossCheck{T: t, meta: metadata, code: j.codeLayout.Open(metadata), memory: p.Memory, flows: map[*meta.Method]*bytecode.Flow{}}
		compilations, err := c.code.Compilations(j.tables)
		c.must(err)
		for _, compilation := range compilations {
			for site := range c.code.Sites(compilation.Blob) {
				c.site(compilation.Blob, site)
			}
		}
		if c.slots < 5000 {
			t.Errorf("only %d slots were compared", c.slots)
		}
	})
}

type crossCheck struct {
	*testing.T
	meta   *meta.Metadata
	code   *code.Cache
	memory *mem.Memory
	flows  map[*meta.Method]*bytecode.Flow
	slots  int
}

func (c *crossCheck) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c *crossCheck) flow(method *meta.Method) *bytecode.Flow {
	if c.flows[method] == nil {
		body, err := c.meta.Body(method)
		c.must(err)
		c.flows[method], err = bytecode.Analyze(&bytecode.Method{
			Body: body, Descriptor: method.Descriptor, Static: method.Static, Order: c.memory.Order,
			Rewritten: bytecode.RewrittenAs(c.code.Interpreter.OwnBytecodes()),
			Operand: func(operand meta.Operand, index int) (string, error) {
				return c.meta.OperandDescriptor(method, operand, index)
			},
		})
		c.must(err)
	}
	return c.flows[method]
}

func (c *crossCheck) site(blob *code.Blob, site code.Site) {
	scopes, err := c.code.Scopes(blob, site)
	c.must(err)
	states, err := c.code.States(blob, site, scopes)
	c.must(err)
	_, err = c.code.OopMapAt(blob, site.PC)
	c.must(err)
	for i, scope := range scopes {
		if scope.Method.Native || scope.BCI < 0 {
			continue
		}
		kinds, err := c.flow(scope.Method).At(scope.BCI)
		c.must(err)
		c.compare(scope, "local", kinds.Locals, states[i].Locals)
		c.compare(scope, "operand", kinds.Stack[:len(kinds.Stack)-kinds.Consumed], states[i].Expressions)
		if inlinedCall := i > 0 && len(states[i].Expressions) > 0; inlinedCall && len(states[i].Expressions) != len(kinds.Stack)-kinds.Consumed {
			c.Fatalf("%v at %d has %d operands under its call, not %q", scope.Method, scope.BCI, len(states[i].Expressions), kinds.Stack)
		}
	}
}

func (c *crossCheck) compare(scope code.Scope, what string, kinds []bytecode.Kind, records []code.Value) {
	for slot, record := range records[:min(len(records), len(kinds))] {
		var agrees bool
		switch kind := kinds[slot]; record.Form {
		case code.Dead:
			continue
		case code.Reference, code.NarrowReference, code.ConstantReference:
			agrees = kind == bytecode.Reference
		case code.Bits64, code.Constant64:
			agrees = kind == bytecode.Upper
		default:
			agrees = kind == bytecode.Int || kind == bytecode.Float || kind.Wide()
		}
		if c.slots++; !agrees {
			c.Fatalf("%v at %d: %s %d is %c, but recorded as %+v", scope.Method, scope.BCI, what, slot, kinds[slot], record)
		}
	}
}
