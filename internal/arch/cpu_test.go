package arch

import (
	"encoding/binary"
	"testing"
)

func words(order binary.ByteOrder, values ...any) []byte {
	var data []byte
	for _, value := range values {
		data, _ = binary.Append(data, order, value)
	}
	return data
}

func TestLinuxThreadOnAMD64(t *testing.T) {
	var slots [27]uint64
	for i := range slots {
		slots[i] = uint64(i)
	}
	regset := words(binary.LittleEndian, slots)
	regs, threadPointer, err := AMD64().LinuxThread(regset)
	sp, _ := regs.Get(RSP)
	fp, _ := regs.Get(RBP)
	// The slot numbers are those of <sys/reg.h>.
	if regs.PC != 16 || sp != 19 || fp != 4 || threadPointer != 21 || err != nil {
		t.Errorf("pc %v, sp %v, fp %v, thread pointer %v, error %v", regs.PC, sp, fp, threadPointer, err)
	}
	if _, _, err := AMD64().LinuxThread(regset[:100]); err == nil {
		t.Error("a short register set was accepted")
	}
}

func TestLinuxSignal(t *testing.T) {
	for _, test := range []struct {
		number, code int32
		detail       uint64
		want         Signal
	}{
		{11, 1, 0x10, Signal{Number: 11, Name: "SIGSEGV", Code: 1, Fault: true, Addr: 0x10, HasAddr: true}},
		{11, 0x80, 0, Signal{Number: 11, Name: "SIGSEGV", Code: 0x80, Fault: true}},
		{11, 0, 1000<<32 | 77, Signal{Number: 11, Name: "SIGSEGV", SenderPID: 77, SenderUID: 1000}},
		{6, -6, 77, Signal{Number: 6, Name: "SIGABRT", Code: -6, SenderPID: 77}},
		{35, 0x80, 0, Signal{Number: 35, Name: "SIG35", Code: 0x80}},
		{4711, 1, 0, Signal{}},
	} {
		siginfo := words(binary.LittleEndian, [4]int32{test.number, 0, test.code}, test.detail)
		if got := AMD64().LinuxSignal(siginfo); got != test.want {
			t.Errorf("got %+v, want %+v", got, test.want)
		}
	}
}

func TestSignatureLiesAboveTheHighestMapping(t *testing.T) {
	const signed = 0x002a_7f55_1234_5678
	general := ARM64()
	if got := general.WithAddressesBelow(1 << 39).ReturnAddress(signed); got != 0x55_1234_5678 {
		t.Errorf("with addresses of 39 bits, the return address is %v", got)
	}
	if got := general.ReturnAddress(signed); got != 0x7f55_1234_5678 {
		t.Errorf("the CPU that was not fitted gives %v", got)
	}
}
