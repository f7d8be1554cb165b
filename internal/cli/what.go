package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"corewalk/internal/inspect"
	"corewalk/internal/lang/expr"
	"corewalk/internal/mem"
	"corewalk/internal/render/text"
	"corewalk/internal/report"
	"corewalk/internal/source"
)

func whatCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "what TARGET ADDRESS_OR_EXPRESSION...",
		GroupID: groupTarget,
		Short:   "Say what is at an address, or show a class, a static field or a path from one",
		Long: `Say what is at each address: code with its method and line, an object with its fields or entries,
a class with its static fields, a thread's stack, a module, or nothing known.

Code comes with the machine instructions around the address, and other memory with its first bytes.

An ADDRESS is hexadecimal, with or without 0x, or the name of a native symbol or a library, with an
optional +OFFSET. For -, addresses are read from standard input.

An EXPRESSION is a class, a static field or a path from one or from an object, as in Java or C#.
The package may be left out. It runs no code of the target.`,
		Example: `  corewalk what core.4711 0x7f12a4c0
  corewalk what core.4711 0xfe0a1b28 --depth 3
  corewalk what core.4711 Config.TIMEOUT 'Shop.CACHE["a"].owner'
  corewalk what core.4711 Shop::run libshop.so+0x8a1f20
  corewalk what core.4711 - < addresses.txt`,
	}
	var options source.PlaceOptions
	cmd.Flags().IntVar(&options.Depth, "depth", 1, "show `N` levels of fields")
	cmd.Flags().IntVar(&options.Elements, "elements", 100, "show the first `N` elements of each array or collection")
	cmd.Flags().BoolVar(&options.Raw, "raw", false, "show the fields of collections, dates and the like, in place of what they stand for")
	cmd.Flags().IntVar(&options.Text, "characters", 4096, "show the first `N` characters of the string at an address")
	cmd.Flags().IntVar(&options.Instructions, "instructions", source.DefaultInstructions, "show `N` machine instructions on each side of an address in code")
	cmd.Flags().IntVar(&options.Bytes, "bytes", 64, "show `N` raw bytes; if given, also of code and objects; if not, up to 384 of a used chunk")
	var locations []source.Location
	return question[*report.What]{
		operands: func(cmd *cobra.Command, operands []string) (err error) {
			if min(options.Depth, options.Elements, options.Text) < 0 {
				return errors.New("--depth, --elements and --characters can't be negative")
			}
			const maxBytes, maxInstructions = 1 << 20, 10_000
			if min(options.Bytes, options.Instructions) < 0 || options.Bytes > maxBytes || options.Instructions > maxInstructions {
				return fmt.Errorf("--bytes goes from 0 to %d, and --instructions to %d", maxBytes, maxInstructions)
			}
			options.AllRaw = cmd.Flags().Changed("bytes")
			if slices.Contains(operands, "-") { // a long list is for looking names up
				if !options.AllRaw {
					options.Bytes = 0
				}
				if !cmd.Flags().Changed("instructions") {
					options.Instructions = 0
				}
			}
			locations, err = parseLocations(operands, cmd.InOrStdin())
			return err
		},
		ask: func(ctx context.Context, target *inspect.Target, _ []string) (*report.What, error) {
			return target.What(ctx, locations, options)
		},
		asText: (*text.Printer).What,
	}.bind(cmd)
}

func parseLocations(operands []string, stdin io.Reader) ([]source.Location, error) {
	var words []string
	for _, operand := range operands {
		if operand != "-" {
			words = append(words, operand)
			continue
		}
		scanner := bufio.NewScanner(transform.NewReader(stdin, unicode.BOMOverride(transform.Nop)))
		for scanner.Split(bufio.ScanWords); scanner.Scan(); {
			words = append(words, scanner.Text())
		}
		if err := scanner.Err(); err != nil {
			return nil, fmt.Errorf("standard input: %w", err)
		}
	}
	if len(words) == 0 {
		return nil, errors.New("after the target, give at least one address")
	}
	locations := make([]source.Location, len(words))
	for i, word := range words {
		var err error
		if locations[i], err = parseLocation(word); err != nil {
			return nil, fmt.Errorf("%.60q is not a hexadecimal address, nor a name or an expression: %w", word, err)
		}
	}
	return locations, nil
}

// namedLocation matches such as malloc, shop::pay+0x1c, and [libstdc++.so.6+0x8a1f20] as an hs_err log has it.
var namedLocation = regexp.MustCompile(`^\[?([A-Za-z_][\w.:$~<>,*&+ -]*?)(?:\+(0[xX][[:xdigit:]]{1,16}|\d{1,18}))?\]?$`)

// parseLocation takes a word that is hexadecimal for an address, though "add" could be a name too: "add+0" is that.
func parseLocation(word string) (source.Location, error) {
	if addr, ok := parseAddress(word); ok {
		return source.Location{Offset: addr}, nil
	}
	word = strings.TrimPrefix(strings.TrimSpace(word), "static ") // as a path spells a root
	match := namedLocation.FindStringSubmatch(word)
	if match == nil {
		_, err := expr.Parse(word)
		return source.Location{Expression: word}, err
	}
	offset, _ := strconv.ParseUint(match[2], 0, 64) // zero if there is none
	return source.Location{Name: match[1], Offset: mem.Addr(offset), Expression: word}, nil
}

// parseAddress also takes one as pasted from an answer (Order@0xfe0a1b28) or from jstack (<0x00000000fe0a1b28>).
func parseAddress(word string) (report.Addr, bool) {
	digits := strings.ToLower(strings.Trim(word, " <>[](),"))
	if _, after, found := strings.Cut(digits, "@0x"); found {
		digits = after
	}
	number, err := strconv.ParseUint(strings.TrimPrefix(digits, "0x"), 16, 64)
	return report.Addr(number), err == nil
}
