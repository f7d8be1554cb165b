package sym_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"
	"unsafe"

	"corewalk/internal/cil"
	"corewalk/internal/cil/ciltest"
	"corewalk/internal/cil/sym"
	"corewalk/internal/testbed"
)

// readMethod describes a method from an assembly and its symbols, which lie one after the other in data.
func readMethod(data []byte, split int, method cil.Token, guard cil.Guard) (string, error) {
	img, err := cil.OpenGuarded(data[:split], guard)
	if err != nil {
		return "", err
	}
	symbols, err := sym.Open(img, "symbols", data[split:])
	if err != nil {
		return "", err
	}
	r := img.Reader()
	body, bodyErr := img.Body(method)
	points, pointsErr := symbols.Points(method)
	scopes, scopesErr := symbols.Scopes(method)
	text := fmt.Sprint(r.Name(r.Owner(method)), r.Name(method), r.Params(method).Len(), body, points, scopes)
	return text, errors.Join(r.Err(), bodyErr, pointsErr, scopesErr)
}

func TestThePartsShownToAGuardSuffice(t *testing.T) {
	for i, format := range []testbed.Symbols{testbed.PortablePDB, testbed.MDB} {
		path := ciltest.SamplePath(t, format)
		assembly := ciltest.Read(t, path)
		symbols, _ := os.ReadFile(sym.Beside(path)[i])
		whole, main := slices.Concat(assembly, symbols), ciltest.Open(t, path).EntryPoint
		partial, held := make([]byte, len(whole)), make([]bool, len(whole))
		place := func(in, part []byte) int {
			return int(uintptr(unsafe.Pointer(&part[0])) - uintptr(unsafe.Pointer(&in[0])))
		}
		want, err := readMethod(whole, len(assembly), main, func(part []byte) bool {
			at := place(whole, part)
			copy(partial[at:], part)
			copy(held[at:], slices.Repeat([]bool{true}, len(part)))
			return true
		})
		if err != nil {
			t.Fatal(err)
		}
		isHeld := func(part []byte) bool { return !slices.Contains(held[place(partial, part):][:len(part)], false) }
		if got, err := readMethod(partial, len(assembly), main, isHeld); got != want || err != nil {
			t.Errorf("from the used parts: %s, error %v\nwant %s", got, err, want)
		}
		if _, err := readMethod(partial, len(assembly), main^1, isHeld); !errors.Is(err, cil.ErrLeftOut) {
			t.Errorf("another method is read with error %v", err)
		}
	}
}
