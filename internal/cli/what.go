package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"corewalk/internal/inspect"
	"corewalk/internal/render/text"
	"corewalk/internal/report"
)

func whatCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "what TARGET ADDRESS...",
		GroupID: groupTarget,
		Short:   "Say what is at an address: code, an object, a class, a stack or a module",
		Long: `Say what is at each address: code with its method and line, an object with its fields,
a class with its static fields, a thread's stack, a module, or nothing known.

An ADDRESS is hexadecimal, with or without 0x. For -, addresses are read from standard input.`,
		Example: `  corewalk what core.4711 0x7f12a4c0
  corewalk what core.4711 0xfe0a1b28 --depth 3
  corewalk what core.4711 - < addresses.txt`,
	}
	var options inspect.WhatOptions
	cmd.Flags().IntVar(&options.Depth, "depth", 1, "show `N` levels of fields")
	cmd.Flags().IntVar(&options.Elements, "elements", 100, "show the first `N` elements of each array")
	cmd.Flags().IntVar(&options.Characters, "characters", 4096, "show the first `N` characters of the string at an address")
	var addrs []report.Addr
	return question[*report.What]{
		operands: func(cmd *cobra.Command, operands []string) (err error) {
			if min(options.Depth, options.Elements, options.Characters) < 0 {
				return errors.New("--depth, --elements and --characters can't be negative")
			}
			addrs, err = parseAddresses(operands, cmd.InOrStdin())
			return err
		},
		ask: func(ctx context.Context, target *inspect.Target, _ []string) (*report.What, error) {
			return target.What(ctx, addrs, options)
		},
		asText: (*text.Printer).What,
	}.bind(cmd)
}

func parseAddresses(operands []string, stdin io.Reader) ([]report.Addr, error) {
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
	addrs := make([]report.Addr, len(words))
	for i, word := range words {
		var ok bool
		if addrs[i], ok = parseAddress(word); !ok {
			return nil, fmt.Errorf("%.60q is not a hexadecimal address", word)
		}
	}
	return addrs, nil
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
