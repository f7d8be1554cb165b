package check

import (
	"slices"
	"strings"

	"corewalk/internal/cil"
)

// isDelegate reports whether a runtime takes a type for a delegate: whether it descends from System.Delegate.
func (c *checker) isDelegate(t cil.Token) bool {
	if c.types.systemName(c.img, t) == "MulticastDelegate" {
		return false
	}
	for ancestor := c.self(t); ancestor.known(); ancestor, _ = c.types.base(ancestor) {
		if name := c.types.systemName(ancestor.img, c.types.def(ancestor).Extends); name == "Delegate" || name == "MulticastDelegate" {
			return true
		}
	}
	return false
}

// delegate applies ECMA-335 II.14.6.
func (c *checker) delegate(t cil.Token, def cil.TypeDef) {
	if c.types.systemName(c.img, def.Extends) != "MulticastDelegate" {
		c.reportf(delegateBase, t, "the delegate extends %v, not System.MulticastDelegate",
			c.r.TypePath(c.types.generic(c.img, def.Extends)))
	}
	if def.Flags&cil.TypeSealed == 0 {
		c.reportf(delegateSealed, t, "the delegate is not sealed")
	}
	if ctor, sig := c.delegateMethod(delegateCtor, t, ".ctor", true); sig != nil {
		if len(sig.Params) != 2 || !c.isSystem(sig.Params[0], "Object") || !c.isSystem(sig.Params[1], "IntPtr") && !c.isSystem(sig.Params[1], "UIntPtr") {
			c.reportf(delegateCtor, ctor, "the constructor takes %s, not (object, System.IntPtr)", c.spellParams(ctor, sig.Params))
		}
	}
	invoke, invokeSig := c.delegateMethod(delegateInvoke, t, "Invoke", true)
	if invokeSig != nil && c.r.MethodDef(invoke).Flags&cil.MethodVirtual == 0 {
		c.reportf(delegateInvoke, invoke, "Invoke is not virtual")
	}
	// The asynchronous pair is optional, but only as a pair.
	begin, beginSig := c.delegateMethod(delegateBeginInvoke, t, "BeginInvoke", len(c.methodsNamed(t, "EndInvoke")) > 0)
	end, endSig := c.delegateMethod(delegateEndInvoke, t, "EndInvoke", beginSig != nil)
	if invokeSig != nil && beginSig != nil {
		c.beginInvoke(begin, beginSig, invokeSig)
	}
	if invokeSig != nil && endSig != nil {
		c.endInvoke(end, endSig, invokeSig)
	}
}

// delegateMethod finds one of the methods that the runtime provides. The signature is nil unless there is exactly one.
func (c *checker) delegateMethod(rule Rule, t cil.Token, name string, required bool) (cil.Token, *cil.MethodSig) {
	methods := c.methodsNamed(t, name)
	switch {
	case len(methods) == 0 && required:
		c.reportf(rule, t, "the delegate has no %s method", name)
	case len(methods) > 1:
		c.reportf(rule, methods[1], "the delegate has %d %s methods", len(methods), name)
	}
	if len(methods) != 1 || c.damaged[methods[0]] {
		return 0, nil
	}
	switch def := c.r.MethodDef(methods[0]); {
	case def.Flags&cil.MethodStatic != 0:
		c.reportf(rule, methods[0], "%s is static", name)
	case def.ImplFlags&cil.ImplCodeType != cil.ImplRuntime:
		c.reportf(rule, methods[0], "%s is not marked `runtime`, though only the runtime can implement it", name)
	case c.r.Find(cil.TableGenericParam, methods[0]).Len() > 0:
		c.reportf(rule, methods[0], "%s has type parameters of its own", name)
	}
	return methods[0], c.r.CalleeSig(methods[0])
}

func (c *checker) beginInvoke(method cil.Token, sig, invoke *cil.MethodSig) {
	if !c.isSystem(sig.Return, "IAsyncResult") {
		c.reportf(delegateBeginInvoke, method, "BeginInvoke returns %s, not System.IAsyncResult", c.name(sig.Return, method))
	}
	if !c.paramsAre(method, sig.Params, invoke.Params, "AsyncCallback", "Object") {
		c.reportf(delegateBeginInvoke, method, "BeginInvoke takes %s, but Invoke calls for %s",
			c.spellParams(method, sig.Params), c.spellParams(method, invoke.Params, "System.AsyncCallback", "object"))
	}
}

func (c *checker) endInvoke(method cil.Token, sig, invoke *cil.MethodSig) {
	if got, want := c.name(sig.Return, method), c.name(invoke.Return, method); got != want {
		c.reportf(delegateEndInvoke, method, "EndInvoke returns %s, but Invoke returns %s", got, want)
	}
	outputs := slices.DeleteFunc(slices.Clone(invoke.Params), func(t *cil.Type) bool { return t.Bare().Kind != cil.KindByRef })
	if !c.paramsAre(method, sig.Params, outputs, "IAsyncResult") {
		c.reportf(delegateEndInvoke, method, "EndInvoke takes %s, but Invoke calls for %s",
			c.spellParams(method, sig.Params), c.spellParams(method, outputs, "System.IAsyncResult"))
	}
}

// paramsAre reports whether params are the types first, and then some of the namespace System.
// Types are compared by name, since modifiers do not count and one type can have several TypeRefs.
func (c *checker) paramsAre(method cil.Token, params, first []*cil.Type, then ...string) bool {
	return len(params) == len(first)+len(then) &&
		slices.EqualFunc(params[:len(first)], first, func(a, b *cil.Type) bool { return c.name(a, method) == c.name(b, method) }) &&
		slices.EqualFunc(params[len(first):], then, c.isSystem)
}

func (c *checker) isSystem(t *cil.Type, name string) bool {
	if path, ok := t.Bare().Kind.Path(); ok {
		return path.Names[0] == name
	}
	return c.types.systemName(c.img, t.Bare().Token) == name
}

func (c *checker) spellParams(method cil.Token, params []*cil.Type, more ...string) string {
	var names []string
	for _, t := range params {
		names = append(names, c.name(t, method))
	}
	return "(" + strings.Join(append(names, more...), ", ") + ")"
}
