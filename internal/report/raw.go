package report

import "corewalk/internal/model"

// Instruction is one machine instruction.
type Instruction struct {
	Address Addr `json:"address"`
	// Bytes are in hex, as they lie in memory.
	Bytes string `json:"bytes"`
	// Text is in GNU's syntax. It is absent on SPARC, and for an instruction whose name is not known.
	Text string `json:"text,omitempty"`
	// Target names the function or stub that it calls or jumps to, if that is another one.
	Target string `json:"target,omitempty"`
	// Current marks the one at the address in question. In a frame that made a call, that is the one after the call.
	Current bool `json:"current,omitempty"`
}

// RawMemory is the bytes from an address on, as far as they were asked for and could be read.
type RawMemory struct {
	// Bytes are in hex.
	Bytes string `json:"bytes"`
	// Words are the same bytes, read as the target's pointers.
	Words []Addr `json:"words,omitempty"`
	// Unavailable says why there are fewer.
	Unavailable string `json:"unavailable,omitempty"`
}

// NewInstructions converts instructions.
func NewInstructions(list []model.Instruction) []Instruction {
	return Each(list, func(in model.Instruction) Instruction { return Instruction(in) })
}
