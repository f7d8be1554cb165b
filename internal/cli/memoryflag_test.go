package cli

import "testing"

func TestMemorySizes(t *testing.T) {
	const refused = 0
	for text, want := range map[string]int64{
		"512M": 512 << 20, "2g": 2 << 30, "1.5GiB": 3 << 29, "512mb": 512 << 20, "512Mi": 512 << 20, "4 GB": 4 << 30, ".5t": 1 << 39,
		"2048k": 2 << 20, "1073741824": 1 << 30, "99999999999999999999G": 1 << 60,
		"512": refused, "0": refused, "": refused, "-1G": refused, "G": refused, "1e9": refused, "1,5G": refused, "2x": refused, "50%": refused,
	} {
		var size memorySize
		if err := size.Set(text); size.bytes != want || (err != nil) != (want == refused) {
			t.Errorf("%q: got %d, %v; want %d", text, size.bytes, err, want)
		}
	}
}
