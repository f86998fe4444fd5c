-- Opens a file, takes the first action for its first diagnostic, saves, and prints what it saw.
vim.cmd("filetype on")
vim.cmd.edit(vim.fn.fnameescape(arg[1]))
assert(vim.wait(60000, function() return #vim.diagnostic.get(0) > 0 end), "no diagnostic came")
local found = vim.diagnostic.get(0)[1]
local flagged = vim.api.nvim_buf_get_text(0, found.lnum, found.col, found.end_lnum, found.end_col, {})[1]

vim.api.nvim_win_set_cursor(0, { found.lnum + 1, found.col })
vim.ui.select = function(items, _, choose) choose(items[1]) end
vim.lsp.buf.code_action()
vim.wait(30000, function() return vim.bo.modified and #vim.diagnostic.get(0) == 0 end)
vim.cmd("silent write")
io.stdout:write(vim.json.encode({ code = found.code, flagged = flagged, left = #vim.diagnostic.get(0) }))
