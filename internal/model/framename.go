package model

import (
	"strconv"
	"strings"
)

// Name returns what people call the frame's function: with its class, or by its address if it has no name.
func (f *Frame) Name() string {
	switch {
	case f.Kind == FrameSignal && f.Signal != "":
		return f.Signal
	case f.Kind == FrameSignal:
		return "signal"
	case f.Function == "" && f.ModuleOffset != 0:
		return f.Module + "+" + f.ModuleOffset.String()
	case f.Function == "":
		return f.PC.String()
	case f.Class == "":
		return f.Function
	default:
		return f.Class + "." + f.Function
	}
}

// BriefName is Name without the arguments of C++ templates, which can fill several lines.
func (f *Frame) BriefName() string {
	name, operator, isOperator := strings.Cut(f.Name(), "::operator")
	if f.Kind != FrameNative || strings.HasPrefix(name, "operator") || strings.Count(name, "<") != strings.Count(name, ">") {
		return f.Name()
	}
	var brief strings.Builder
	depth := 0
	for i, r := range name {
		switch {
		case r == '<' && (depth > 0 || i > 0 && name[i-1] != ':'): // or else it is a name, as in "f::<lambda()>"
			depth++
		case r == '>' && depth > 0:
			depth--
		case depth == 0:
			brief.WriteRune(r)
		}
	}
	if isOperator {
		brief.WriteString("::operator" + operator)
	}
	return brief.String()
}

// Source returns the file's base name and the line, such as "Shop.java:41", or as much of that as is known.
func (f *Frame) Source() string {
	file := f.File[strings.LastIndexAny(f.File, `/\`)+1:] // assemblies are often built on Windows
	if file == "" || f.Line <= 0 {
		return file
	}
	return file + ":" + strconv.Itoa(f.Line)
}

// NameAndSource returns such as "Shop.checkout (Shop.java:41)", or the library where there is no source.
func (f *Frame) NameAndSource() string {
	place := f.Source()
	if place == "" && f.Kind == FrameNative && f.Function != "" {
		place = f.Module
	}
	if place == "" {
		return f.BriefName()
	}
	return f.BriefName() + " (" + place + ")"
}

// PublicName returns the frame's function without the prefixes with which the C library spells it for itself.
func (f *Frame) PublicName() string {
	return strings.TrimLeft(strings.TrimPrefix(f.Function, "__GI_"), "_")
}
