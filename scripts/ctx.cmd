@echo off
rem Run ctx from this checkout in PowerShell or cmd. The first use installs it into .venv.
python "%~dp0bootstrap.py" run || exit /b 1
"%~dp0..\.venv\Scripts\ctx.exe" %*
