package cil_test

import (
	"testing"

	"corewalk/internal/cil"
	"corewalk/internal/cil/ciltest"
	"corewalk/internal/testbed"
)

func TestMethodNames(t *testing.T) {
	img := ciltest.Open(t, ciltest.SamplePath(t, testbed.MDB))
	actual := cil.GenericArgs{Type: []string{"string"}, Method: []string{"byte"}}
	for _, c := range []struct {
		method      string
		args        cil.GenericArgs
		class, want string
	}{
		{
			"Find", cil.GenericArgs{}, "Acme.Cache`1+Entry`1[TKey,TValue]",
			"Acme.Cache<TKey>.Entry<TValue>.Find<THint>(TKey key, out TValue value, List<THint[]> hints, int?[][,] grid)",
		},
		{
			"Find", actual, "Acme.Cache`1+Entry`1[TKey,TValue]",
			"Acme.Cache<string>.Entry<TValue>.Find<byte>(string key, out TValue value, List<byte[]> hints, int?[][,] grid)",
		},
		{"Invoke", cil.GenericArgs{}, "Acme.Convert`2[TIn,TOut]", "Acme.Convert<TIn, TOut>.Invoke(TIn value, ref int calls)"},
		{"Count", actual, "Acme.Program", "Acme.Program.Count(string label, __arglist)"},
	} {
		name, err := img.MethodName(ciltest.Named(t, img, cil.TableMethodDef, c.method), c.args)
		if got := name.Qualified() + name.ParamList(true); err != nil || got != c.want || name.Class != c.class {
			t.Errorf("got  %s in %s, %v\nwant %s in %s", got, name.Class, err, c.want, c.class)
		}
	}
	if name, err := img.MethodName(cil.TableMethodDef.Token(5000), cil.GenericArgs{}); err == nil {
		t.Errorf("a method that does not exist is named %v", name)
	}
}

func TestGUIDText(t *testing.T) {
	stored := cil.GUID{0x33, 0x22, 0x11, 0x00, 0x55, 0x44, 0x77, 0x66, 0x88, 0x99, 0xaa, 0xbb, 0xcc, 0xdd, 0xee, 0xff}
	if got := stored.String(); got != "00112233-4455-6677-8899-aabbccddeeff" {
		t.Errorf("String gives %s", got)
	}
	if got, err := cil.ParseGUID("00112233445566778899AABBCCDDEEFF"); got != stored || err != nil {
		t.Errorf("ParseGUID gives %v, %v", got, err)
	}
}

// The examples of ECMA-335 II.23.2.
func TestCompressedIntegers(t *testing.T) {
	for text, want := range map[string]int32{
		"\x06": 3, "\x7b": -3, "\x80\x80": 64, "\x01": -64, "\xc0\x00\x40\x00": 8192,
		"\x80\x01": -8192, "\xdf\xff\xff\xfe": 268435455, "\xc0\x00\x00\x01": -268435456,
	} {
		c := cil.NewCursor([]byte(text), 0)
		if got := c.Int(); got != want || c.Err() != nil || c.Left() != 0 {
			t.Errorf("% x gives %d, %v, want %d", text, got, c.Err(), want)
		}
	}
}

func FuzzImage(f *testing.F) {
	f.Add(ciltest.Read(f, ciltest.SamplePath(f, testbed.PortablePDB)))
	f.Fuzz(func(_ *testing.T, data []byte) {
		img, err := cil.Open(data)
		if err != nil {
			return
		}
		_, _ = img.MVID()
		_, _ = img.DebugInfo()
		r := img.BoundedReader()
		for table := range cil.TableCount {
			for token := range img.Tokens(table) {
				r.Validate(token)
			}
		}
		for method := range img.Tokens(cil.TableMethodDef) {
			_, _ = img.MethodName(method, cil.GenericArgs{})
			body, _ := img.Body(method)
			for _, local := range r.Locals(body.Locals) {
				r.TypeName(local, cil.GenericArgs{})
			}
		}
	})
}
