package soft

import (
	"regexp"
	"strings"
	"testing"

	"corewalk/internal/lang/expr"
)

func TestValues(t *testing.T) {
	eachBuild(t, func(t *testing.T, s *subject) {
		s.launch("values")
		s.set(s.at("values"), Terms{})
		s.runTo("values")
		s.expect(
			"yes", "true", "letter", "'é'", "small", "200", "negative", "-5", "wide", "65000", "large", "4000000000",
			"huge", "-9223372036854775808", "largest", "18446744073709551615",
			"tenth", "0.1", "real", "2.5", "nan", "NaN", "price", "-19.990",
			"text", `"a\"b\n\x1b[31m😀"`, "nothing", "null", "endless.Length", "5000", "text[2]", "'b'",
			"color", "Green", "access", "5 (Read | Run)",
			"some", "3", "none", "null", "boxed", "42", "handle", "0x10", "when", "2020-02-29 12:30:00 UTC",
			"order.Name", `"A-17"`, "order.id", "7", "order.Next.Next.Where", "{X = 1, Y = -2}",
			"knot", "{next = ?}",
			"primes[2]", "5", "grid[1, 0]", "4", "many[99999]", "9", "rows[1]", "null",
			"names[1]", `"bo"`, "names.Count", "2", `ages["bo"]`, "4", "ages.Count", "2",
			"Limit", "12", "Order.Made", "1", "Acme.Order.Made", "1", "System.Int32.MaxValue", "2147483647",
			"color == Color.Green && tenth == 0.1f && price < -19.9 && nan != nan", "true",
			`order.Next == order && order.Name == "A-17" && nothing == null && letter == 'é'`, "true",
		)
		for expression, want := range map[string]string{
			"inner":        "no variable",
			"primes[3]":    "out of range",
			"many[-1]":     "out of range",
			"grid[1]":      "rank is 2",
			"names[2]":     "out of range", // its array is longer
			`ages["gone"]`: "no key",
			"nothing.x":    "nothing is null",
		} {
			if value, err := s.evaluate(0, expression); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s = %s (%v), want an error with %q", expression, value.Shown().Text, err, want)
			}
		}
		for expression, want := range map[string]string{
			"order": `Name="A-17" Next=Acme.Order Where={X = 1, Y = -2} id=7`,
			"grid":  "[0,0]=1 [0,1]=2 [0,2]=3 [1,0]=4 [1,1]=5 [1,2]=6",
			"ages":  `["ann"]=31 ["bo"]=4`,
		} {
			value, err := s.evaluate(0, expression)
			s.must(err)
			if got := parts(s, value); got != want {
				t.Errorf("%s holds %s, want %s", expression, got, want)
			}
		}
	})
}

func parts(s *subject, value expr.Value) string {
	members, err := value.Members()
	s.must(err)
	elements, err := value.Page(0, 100)
	s.must(err)
	var texts []string
	for _, part := range append(expr.ReadAll(members), elements...) {
		texts = append(texts, part.Name+"="+regexp.MustCompile(` 0x\w+`).ReplaceAllString(part.Shown().Text, ""))
	}
	return strings.Join(texts, " ")
}
