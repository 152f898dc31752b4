from hetev.reporting.pages import check_page_path, write_page

__all__ = ["check_page_path", "write_page"]
