package query_test

import (
	"path/filepath"
	"strings"
	"testing"

	"corewalk/internal/cil"
	"corewalk/internal/cil/ciltest"
	"corewalk/internal/cil/query"
)

func corlib(t *testing.T) *cil.Image {
	t.Helper()
	return ciltest.Open(t, filepath.Join(ciltest.MonoLibraries(t), "4.5", "mscorlib.dll"))
}

func TestTypes(t *testing.T) {
	const keys = "System.Collections.Generic.Dictionary`2+KeyCollection"
	img := corlib(t)
	for pattern, want := range map[string]string{
		"System.String": "System.String", "system.string": "System.String", " String ": "System.String",
		"Tuple<A, B>": "System.Tuple`2", "Tuple`3": "System.Tuple`3",
		"Dictionary<TKey, List<int>>.KeyCollection": keys, "Dictionary`2/KeyCollection": keys, keys + "[TKey,TValue]": keys,
		"0x02000001": "<Module>", "'<Module>'": "<Module>",
	} {
		types, err := query.Types(img, pattern)
		if err != nil || len(types) != 1 || img.Reader().TypePath(types[0]).String() != want {
			t.Errorf("%q gives %v, %v; want %s", pattern, types, err, want)
		}
	}
	if _, err := query.Types(img, "ringBuilder"); err == nil || !strings.Contains(err.Error(), "System.Text.StringBuilder") {
		t.Errorf("part of a word gives %v, want a suggestion", err)
	}
}

func TestMethods(t *testing.T) {
	img := corlib(t)
	for pattern, want := range map[string]string{
		"String.Substring(int)":                                           "System.String.Substring(int)",
		"System.String::Substring(int32, int32)":                          "System.String.Substring(int, int)",
		"String.Substring (System.Int32 startIndex, System.Int32 length)": "System.String.Substring(int, int)",
		"System.String:Join (string,string[])":                            "System.String.Join(string, string[])",
		"String.Concat(IEnumerable<string>)":                              "System.String.Concat(IEnumerable<string>)",
		"Int32.TryParse(string, out int)":                                 "System.Int32.TryParse(string, out int)",
		"Int32.TryParse (string,int&)":                                    "System.Int32.TryParse(string, out int)",
		"Version..ctor(string)":                                           "System.Version..ctor(string)",
		"Array.Empty<T>":                                                  "System.Array.Empty<T>()",
		"String.ToBoolean":                                                "System.String.System.IConvertible.ToBoolean(IFormatProvider)",
	} {
		methods, err := query.Methods(img, pattern, nil)
		if err != nil || len(methods) != 1 {
			t.Errorf("%q gives %v, %v", pattern, methods, err)
		} else if name, _ := img.MethodName(methods[0], cil.GenericArgs{}); name.String() != want {
			t.Errorf("%q gives %v, want %s", pattern, name, want)
		}
	}
	if all, _ := query.Methods(img, "String.Substring", nil); len(all) != 2 {
		t.Errorf("Substring has the overloads %v", all)
	}
	if _, err := query.Methods(img, "String.Substring(long)", nil); err == nil || !strings.Contains(err.Error(), "Substring(int, int)") {
		t.Errorf("wrong parameters give %v, want the overloads", err)
	}
}

func TestParametersThatAreCutOff(t *testing.T) {
	const whole = "IEnumerable<string>"
	img := corlib(t)
	for end := range whole {
		pattern := "String.Concat(" + whole[:end] + ")"
		if methods, err := query.Methods(img, pattern, nil); strings.HasSuffix(whole[:end], "<") && err == nil {
			t.Errorf("%q gives %v", pattern, methods)
		}
	}
}
