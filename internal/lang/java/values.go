package java

import (
	"fmt"
	"go/constant"
	"maps"
	"math"
	"math/big"
	"slices"
	"strings"

	"corewalk/internal/lang"
	"corewalk/internal/model"
)

// Runtime tells what the fields of objects alone don't.
type Runtime interface {
	// Mirrored returns the class for which a java.lang.Class stands.
	Mirrored(mirror model.Ref) (*model.Type, error)
	// Static reads a static field of a class that is user, or that the code of user refers to.
	Static(user *model.Type, class, field string) model.Value
	// OverridesCause reports whether one of an exception's classes has a getCause of its own.
	OverridesCause(exception model.Ref, class *model.Type) (bool, error)
	// Backtrace decodes the JVM's own record of an exception's frames. An errors.ErrUnsupported says what those lack.
	Backtrace(record lang.Object) ([]model.ExceptionFrame, error)
}

// Language describes Java and its class library, from JDK 8 on.
func Language(runtime Runtime) *lang.Language {
	classes := map[string]lang.Class{
		"java.lang.String":                {Text: stringText, Label: lang.LabelNone, Leaf: true},
		"java.lang.AbstractStringBuilder": {Text: builderText},
		"java.lang.Enum":                  {Spell: enumConstant, Constant: func(o lang.Object) string { return o.Field("name").Name() }, Label: lang.LabelNone},
		"java.lang.Class": {Label: lang.LabelNone, Leaf: true, Spell: func(o lang.Object) string {
			class, err := runtime.Mirrored(o.Ref)
			if o.Fail(err); err != nil {
				return ""
			}
			return "class " + class.Name
		}},
		throwable: {Keep: []string{"suppressedExceptions"}, Thrown: func(o lang.Object) lang.Thrown { return thrown(o, runtime) }},
		"java.math.BigInteger": {
			Label:  lang.LabelCast,
			Spell:  func(o lang.Object) string { return bigInteger(o).String() },
			Number: func(o lang.Object) constant.Value { return constant.Make(bigInteger(o)) },
		},
		"java.math.BigDecimal": {
			Label:  lang.LabelCast,
			Spell:  bigDecimal,
			Number: func(o lang.Object) constant.Value { return lang.Decimal(o, bigDecimal(o)) },
		},
		"java.util.UUID": {Spell: uuid, Label: lang.LabelCast},
	}
	for _, box := range []string{"Boolean", "Byte", "Character", "Short", "Integer", "Long", "Float", "Double"} {
		classes["java.lang."+box] = lang.Class{Label: lang.LabelCast, Leaf: true, Content: func(o lang.Object) model.Value { return o.Field("value").Value }}
	}
	for name, spell := range times() {
		classes[name] = lang.Class{Spell: spell, Label: lang.LabelCast}
	}
	maps.Copy(classes, collections(runtime))
	maps.Copy(classes, holders())
	return &lang.Language{
		Literal: Literal, Quote: Quote, Classes: classes, Storage: storage(), NativeMemory: nativeMemory(), InheritedFirst: true,
		Primitives: []string{"boolean", "byte", "char", "short", "int", "long", "float", "double"},
		At:         "@", Assign: "=", SizeFormat: "(size %d)", EntryFormat: "%s=%s",
		Threads: map[string]func(lang.Object) int64{"java.lang.Thread": func(o lang.Object) int64 { return o.Int("tid") }},
	}
}

// characters returns the array that holds a text. From JDK 9 that has bytes: Latin-1 if the coder is zero, else UTF-16.
func characters(o lang.Object) (array lang.Object, wide bool, capacity int) {
	array = o.Field("value")
	switch {
	case !o.Has("coder"):
		o.Require(array.Class().Element == "char")
		return array, true, array.Len()
	case o.Int("coder") != 0:
		return array, true, array.Len() / 2
	default:
		return array, false, array.Len()
	}
}

func stringText(o lang.Object, limit int) ([]uint16, int) {
	if o.Has("count") {
		return countedText(o, limit)
	}
	array, wide, length := characters(o)
	return array.Chars(wide, min(length, limit)), length
}

// countedText reads a string of JDK 6 or Android. It is a part of its array if it has an offset, and else all of it,
// since Android's count also holds a flag. Bytes are ASCII.
func countedText(o lang.Object, limit int) ([]uint16, int) {
	array := o.Field("value")
	start, length := 0, array.Len()
	if o.Has("offset") {
		start, length = o.Count("offset"), o.Count("count")
	}
	element := array.Class().Element
	o.Require((element == "char" || element == "byte") && start <= array.Len()-length)
	var units []uint16
	for _, unit := range array.Elements(start, min(length, limit)) {
		units = append(units, uint16(unit.Bits))
	}
	return units, length
}

func builderText(o lang.Object, limit int) ([]uint16, int) {
	array, wide, capacity := characters(o)
	length := o.Count("count")
	o.Require(length <= capacity)
	return array.Chars(wide, min(length, limit)), length
}

func enumConstant(o lang.Object) string {
	name, lineage := o.Field("name"), o.Lineage() // a constant with a body has a subclass of its own
	i := slices.IndexFunc(lineage, func(class *model.Type) bool { return class.Definition == "java.lang.Enum" })
	if o.Require(i > 0 && !name.Null()); o.Failed() {
		return ""
	}
	return lineage[i-1].Name + "." + name.Name()
}

// static reads a static field of a class that an object is of, or else that its class refers to.
func static(o lang.Object, runtime Runtime, class, field string) lang.Object {
	lineage := o.Lineage()
	if o.Failed() {
		return o.With(model.Value{})
	}
	user := max(slices.IndexFunc(lineage, func(base *model.Type) bool { return base.Definition == class }), 0)
	return o.With(runtime.Static(lineage[user], class, field))
}

func bigInteger(o lang.Object) *big.Int {
	words := o.Field("mag")
	number := lang.Magnitude(words, false)
	return number.Mul(number, big.NewInt(o.Int("signum")))
}

// bigDecimal follows BigDecimal.toString.
func bigDecimal(o lang.Object) string {
	const inflated, smallestPlain = math.MinInt64, -6
	unscaled, scale := big.NewInt(o.Int("intCompact")), o.Int("scale")
	if unscaled.Int64() == inflated {
		unscaled = bigInteger(o.Field("intVal"))
	}
	places := int64(len(strings.TrimPrefix(unscaled.String(), "-"))) - 1
	if exponent := places - scale; scale < 0 || exponent < smallestPlain {
		return fmt.Sprintf("%sE%+d", lang.Scaled(unscaled, places), exponent)
	}
	return lang.Scaled(unscaled, scale)
}

func uuid(o lang.Object) string {
	high, low := uint64(o.Int("mostSigBits")), uint64(o.Int("leastSigBits"))
	return fmt.Sprintf("%08x-%04x-%04x-%04x-%012x", high>>32, uint16(high>>16), uint16(high), low>>48, low<<16>>16)
}
