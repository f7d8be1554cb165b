package arch

import (
	"encoding/hex"
	"fmt"
	"testing"
)

func TestIllegalAt(t *testing.T) {
	for cpu, cases := range map[*CPU]map[string]string{
		AMD64(): {
			"0f0b90":         "trap; 0f 0b; ud2; ",
			"670fb94002":     "trap; 67 0f b9 40 02; ud1; ",
			"ffffff":         "data; ff ff; ; ",
			"0690":           "data; 06; ; ",
			"f30fb8c1":       "extension; f3 0f b8 c1; popcnt %ecx,%eax; POPCNT",
			"660f3840c1":     "extension; 66 0f 38 40 c1; pmulld %xmm1,%xmm0; SSE4.1",
			"c5f5fec2":       "extension; c5 f5 fe c2; ; AVX or AVX2",
			"c4e27d58c1":     "extension; c4 e2 7d 58 c1; ; AVX2",
			"c4e275b8c2":     "extension; c4 e2 75 b8 c2; ; FMA",
			"c4e271f7c2":     "extension; c4 e2 71 f7 c2; ; BMI2",
			"c4e3e168e120":   "extension; c4 e3 e1 68 e1 20; ; FMA4",
			"c4e27b49c0":     "extension; c4 e2 7b 49 c0; ; AMX",
			"c5fb92c8":       "extension; c5 fb 92 c8; ; AVX-512",
			"62f16d48fed9":   "extension; 62 f1 6d 48 fe d9; ; AVX-512",
			"62f56c4858d9":   "extension; 62 f5 6c 48 58 d9; ; AVX-512 FP16",
			"62f26d4850d9":   "extension; 62 f2 6d 48 50 d9; ; AVX-512 VNNI",
			"f30faef1":       "; f3 0f ae f1; ; ", // umonitor, and not mfence
			"62f16d48fe":     "",
			"8f":             "",
			"c7f800000000c3": "extension; c7 f8 00 00 00 00; xbeginq 0x1006; TSX",
		},
		ARM64(): {
			"007d20d4": "trap; 00 7d 20 d4; brk #0x3e8; ",
			"00000000": "data; 00 00 00 00; ; ",
			"e0e31825": "extension; e0 e3 18 25; ; SVE or SVE2",
			"2000e0b8": "extension; 20 00 e0 b8; ; LSE atomics",
			"0000":     "",
		},
		SPARC(8): {"91d02005": "trap; 91 d0 20 05; ta 5; "},
	} {
		for digits, want := range cases {
			code, _ := hex.DecodeString(digits)
			got := ""
			if in := cpu.IllegalAt(code, 0x1000); in != nil {
				got = fmt.Sprintf("%s; %s; %s; %s", in.Kind, in.Hex(), in.Text, in.Extension.Name)
			}
			if got != want {
				t.Errorf("%s %s: got %q, want %q", cpu.Name, digits, got, want)
			}
		}
	}
}

func FuzzIllegalAt(f *testing.F) {
	f.Add([]byte("\x62\xf1\x6d\x48\xfe\xd9"))
	f.Fuzz(func(t *testing.T, code []byte) {
		for _, cpu := range []*CPU{AMD64(), ARM64(), SPARC(8)} {
			if in := cpu.IllegalAt(code, 0x1000); in != nil && (len(in.Bytes) == 0 || len(in.Bytes) > len(code)) {
				t.Errorf("%s: %d bytes of %d", cpu.Name, len(in.Bytes), len(code))
			}
		}
	})
}
