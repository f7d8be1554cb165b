package crashreport

import (
	"bytes"
	"encoding/json"
	"regexp"
)

// object is one of JSON's. An object that is a key's value counts as a list of one.
type object struct {
	values   map[string]string
	children map[string][]*object
	// list is the key to which the next object inside this one belongs.
	list   string
	closed bool
}

func (o *object) first(key string) *object {
	if list := o.children[key]; len(list) > 0 {
		return list[0]
	}
	return &object{}
}

var firstKey = regexp.MustCompile(`"(protocol_version|configuration|threads)"\s*:`)

// maxDepth is more than a report nests.
const maxDepth = 16

// scan goes by keys and braces alone, and skips all else. Brackets are not needed, and timestamps have them too.
func scan(text []byte) *object {
	root := &object{}
	start := firstKey.FindIndex(text)
	if start == nil {
		return root
	}
	open := []*object{root}
	for rest := text[start[0]:]; len(open) > 0 && len(open) < maxDepth; {
		i := bytes.IndexAny(rest, `"{}`)
		if i < 0 {
			break
		}
		current, mark := open[len(open)-1], rest[i]
		switch rest = rest[i+1:]; mark {
		case '{':
			if current.children == nil {
				current.children = map[string][]*object{}
			}
			child := &object{}
			current.children[current.list], open = append(current.children[current.list], child), append(open, child)
		case '}':
			current.closed, open = true, open[:len(open)-1]
		default:
			rest = current.readMember(rest)
		}
	}
	return root
}

// readMember reads what follows the opening quote of a key, and returns the rest.
func (o *object) readMember(text []byte) []byte {
	end := bytes.IndexAny(text, "\"\n")
	if end < 0 || text[end] != '"' {
		return text[max(end, 0):]
	}
	key := string(text[:end])
	rest, isKey := bytes.CutPrefix(trimSpace(text[end+1:]), []byte(":"))
	if rest = trimSpace(rest); !isKey || len(rest) == 0 {
		return rest
	}
	var value string
	switch rest[0] {
	case '{', '[':
		o.list = key
		return rest
	case '"':
		end := stringEnd(rest)
		if end < 0 {
			return rest[1:]
		}
		if value = string(rest[1:end]); bytes.IndexByte(rest[:end], '\\') >= 0 {
			_ = json.Unmarshal(rest[:end+1], &value) // it stays as it is if Mono wrote it
		}
		rest = rest[end+1:]
	default:
		after := bytes.TrimLeft(rest, "truefals")
		value, rest = string(rest[:len(rest)-len(after)]), after
	}
	if o.values == nil {
		o.values = map[string]string{}
	}
	o.values[key] = value
	return rest
}

func trimSpace(text []byte) []byte { return bytes.TrimLeft(text, " \t\r\n\u00a0") }

// stringEnd returns the index of the quote that ends a value: the first after which the line or the member ends.
func stringEnd(text []byte) int {
	const longest = 1 << 10
	for i := 1; i < min(len(text), longest) && text[i] != '\n'; i++ {
		if text[i] != '"' {
			continue
		}
		if after := bytes.TrimLeft(text[i+1:], " \t\r\u00a0"); len(after) == 0 || after[0] == '\n' || after[0] == ',' || after[0] == '}' {
			return i
		}
	}
	return -1
}
