package mcpconfig

// AlwaysAsk is [Server.AlwaysAsk] for the server of that name, if there is one.
func (c *Config) AlwaysAsk(server, tool string) bool {
	s := c.find(server)
	return s != nil && s.AlwaysAsk(tool)
}
