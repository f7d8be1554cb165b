package expr

import (
	"go/constant"
	"go/token"
	"strconv"
	"strings"
)

// parseLiteral returns the value of a number, a character, a string, true or false, or else nil.
func parseLiteral(text string) constant.Value {
	switch {
	case text == "true" || text == "false":
		return constant.MakeBool(text == "true")
	case len(text) >= 2 && (text[0] == '"' || text[0] == '\'') && text[len(text)-1] == text[0]:
		return quotedLiteral(text[1:len(text)-1], text[0])
	case text != "" && text[0] >= '0' && text[0] <= '9':
		return numberLiteral(strings.ToLower(text))
	default:
		return nil
	}
}

func numberLiteral(text string) constant.Value {
	for i, unit := range []string{"kb", "mb", "gb"} {
		if digits, found := strings.CutSuffix(text, unit); found {
			if number := numberLiteral(digits); number != nil {
				return constant.BinaryOp(number, token.MUL, constant.MakeInt64(1<<(10*(i+1))))
			}
		}
	}
	digits, kind := strings.TrimRight(text, "ul"), token.INT
	if !strings.HasPrefix(text, "0x") && !strings.HasPrefix(text, "0b") {
		if strings.ContainsAny(digits, ".efdm") {
			digits, kind = strings.TrimRight(digits, "fdm"), token.FLOAT
		} else if digits = strings.TrimLeft(digits, "0_"); digits == "" { // a leading zero means nothing in C#
			digits = "0"
		}
	}
	if number := constant.MakeFromLiteral(digits, kind, 0); number.Kind() != constant.Unknown {
		return number
	}
	return nil
}

func quotedLiteral(body string, quote byte) constant.Value {
	var chars []rune
	for body != "" {
		if len(body) >= 2 && body[0] == '\\' && strings.IndexByte(`0'"`, body[1]) >= 0 { // Go lacks these
			chars, body = append(chars, rune(strings.Replace(body[1:2], "0", "\x00", 1)[0])), body[2:]
			continue
		}
		char, _, rest, err := strconv.UnquoteChar(body, quote)
		if err != nil {
			return nil
		}
		chars, body = append(chars, char), rest
	}
	if quote == '\'' && len(chars) == 1 {
		return constant.MakeInt64(int64(chars[0]))
	}
	return constant.MakeString(string(chars))
}
