package input_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"corewalk/internal/process/input"
)

const magic = "TARGET\x00"

func limit(head []byte) (int64, error) {
	if bytes.HasPrefix(head, []byte(magic)) || bytes.HasPrefix(head, []byte("LOG")) {
		return input.Unstated, nil
	}
	return 0, nil
}

// content has runs that compress and runs that don't, and the signatures that the readers search for.
func content(size int) []byte {
	data, random := make([]byte, size), rand.NewChaCha8([32]byte{})
	for part := range slices.Chunk(data, 3000) {
		_, _ = random.Read(part[:len(part)/2])
	}
	copy(data, magic)
	copy(data[size/2:], "PK\x07\x08 and \x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff")
	return data
}

func members(data []byte, size, level int) []byte {
	var packed bytes.Buffer
	for part := range slices.Chunk(data, size) {
		writer, _ := gzip.NewWriterLevel(&packed, level)
		_, _ = writer.Write(part)
		_ = writer.Close()
	}
	return packed.Bytes()
}

func zipped(method uint16, files ...[]byte) []byte {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for i, data := range files {
		writer, _ := archive.CreateHeader(&zip.FileHeader{Name: fmt.Sprint("file", i), Method: method})
		_, _ = writer.Write(data)
	}
	_ = archive.Close()
	return packed.Bytes()
}

func tarred(files ...[]byte) []byte {
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	for i, data := range files {
		_ = archive.WriteHeader(&tar.Header{Name: fmt.Sprint("file", i), Size: int64(len(data))})
		_, _ = archive.Write(data)
	}
	_ = archive.Close()
	return packed.Bytes()
}

// unwrap returns a file's content, and its gaps as text.
func unwrap(t *testing.T, wrapped []byte) (data []byte, gaps string, err error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "wrapped")
	if err := os.WriteFile(path, wrapped, 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := input.Open(path, limit, nil)
	if err != nil {
		return nil, "", err
	}
	defer file.Close()
	for _, gap := range file.Gaps("target") {
		gaps += fmt.Sprint(gap.What, ": ", gap.Why)
	}
	return slices.Clone(file.Data), gaps, nil
}

func wrappings(plain []byte) map[string][]byte {
	log, notes, block := []byte("LOG of a crash"), []byte("notes"), len(plain)/20
	return map[string][]byte{
		"members":                    members(plain, block, gzip.BestSpeed),
		"members that hold a header": members(plain, block, gzip.NoCompression),
		"small member, large member": append(members(plain[:block], block, 1), members(plain[block:], len(plain), 1)...),
		"zip":                        zipped(zip.Deflate, notes, log, nil, plain, log),
		"stored zip":                 zipped(zip.Store, notes, nil, plain, log),
		"tar.gz":                     members(tarred(log, log, zipped(zip.Deflate, notes), plain, notes), 2*len(plain), 1),
		"gzip in a zip":              zipped(zip.Store, members(plain, block, 1)),
	}
}

func TestWrappedContentIsWhole(t *testing.T) {
	for _, size := range []int{400, 70_000, 6 << 20} {
		plain := content(size)
		for name, wrapped := range wrappings(plain) {
			if got, gaps, err := unwrap(t, wrapped); !bytes.Equal(got, plain) || gaps != "" {
				t.Errorf("%s: %d bytes of %d, gaps %q, error %v", name, len(got), size, gaps, err)
			}
		}
	}
}

func TestNoCutOrFlipIsSilent(t *testing.T) {
	plain, random := content(50_000), rand.New(rand.NewPCG(1, 2))
	places := make([]float64, 60)
	for i := range places {
		places[i] = random.Float64()
	}
	for name, wrapped := range wrappings(plain) {
		for _, place := range places {
			at, flipped := int(place*float64(len(wrapped))), slices.Clone(wrapped)
			flipped[at] ^= 0x10
			for harm, harmed := range map[string][]byte{"cut": wrapped[:at], "flip": flipped} {
				got, gaps, err := unwrap(t, harmed)
				if err != nil || bytes.HasPrefix(got, []byte("LOG")) && gaps != "" {
					continue
				}
				if !bytes.Equal(got, plain) && gaps == "" || !bytes.HasPrefix(plain, got) && !strings.Contains(gaps, "may be wrong") {
					t.Errorf("%s with a %s at %d of %d: %d bytes, gaps %q", name, harm, at, len(wrapped), len(got), gaps)
				}
			}
		}
	}
}

func TestMembersBeforeTheDamageAreKept(t *testing.T) {
	const block = 10_000
	plain := content(10 * block)
	packed := members(plain, block, 1)
	packed[len(members(plain[:7*block], block, 1))+100] ^= 1
	if got, gaps, err := unwrap(t, packed); !bytes.Equal(got, plain[:7*block]) || !strings.HasPrefix(gaps, "the end of the compressed target") {
		t.Errorf("%d bytes, gaps %q, error %v", len(got), gaps, err)
	}
}

func TestArchiveWithNoSingleTarget(t *testing.T) {
	plain, log := content(400), []byte("LOG of a crash")
	if got, _, err := unwrap(t, tarred([]byte("notes"), log)); !bytes.Equal(got, log) {
		t.Errorf("an archive of one log gives %q, error %v", got, err)
	}
	for want, wrapped := range map[string][]byte{
		`such as "file0" and "file2"`: tarred(plain, log, plain),
		`such as "file0" and "file1"`: zipped(zip.Deflate, log, log),
		"archive with no core":        zipped(zip.Deflate, []byte("notes")),
		"damaged or cut off before":   tarred(make([]byte, 2000), plain)[:2600],
	} {
		if _, _, err := unwrap(t, wrapped); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func FuzzWrappings(f *testing.F) {
	for _, wrapped := range wrappings(content(400)) {
		f.Add(wrapped)
	}
	f.Fuzz(func(t *testing.T, wrapped []byte) { _, _, _ = unwrap(t, wrapped) })
}
