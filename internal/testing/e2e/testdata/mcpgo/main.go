// Mcpgo is a server on mark3labs/mcp-go. Its argument is the transport: stdio,
// http or sse. With the last two it prints its URL.
package main

import (
	"context"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

func main() {
	s := server.NewMCPServer("mcp-go", "1")
	greet := mcp.NewTool("greet", mcp.WithDescription("Greets a person."), mcp.WithString("name", mcp.Required()))
	s.AddTool(greet, func(_ context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return mcp.NewToolResultText("Hello, " + request.GetString("name", "")), nil
	})
	if err := serve(s, os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func serve(s *server.MCPServer, transport string) error {
	if transport == "stdio" {
		return server.ServeStdio(s)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	origin := "http://" + listener.Addr().String()
	if transport == "sse" {
		fmt.Println(origin + "/sse")
		return http.Serve(listener, server.NewSSEServer(s, server.WithBaseURL(origin)))
	}
	fmt.Println(origin + "/mcp")
	return http.Serve(listener, server.NewStreamableHTTPServer(s))
}
